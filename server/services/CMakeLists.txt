milserve_library(services FOLDERS .
  PUBLIC milserve::jobs milserve::registry milserve::dispatch
  PRIVATE milserve::inference_proto milserve::standard_proto milserve::wording absl::cleanup)
