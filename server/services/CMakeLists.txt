milserve_library(services
  SOURCES answers.cc datasets.cc evaluations.cc health.cc inference.cc inference_inputs.cc inference_outputs.cc
          models.cc prediction.cc reflection.cc scheduler.cc scope.cc scoring.cc services.cc training.cc
  PUBLIC milserve::jobs milserve::registry milserve::dispatch
  PRIVATE milserve::inference_proto milserve::screening milserve::standard_proto absl::cleanup)
