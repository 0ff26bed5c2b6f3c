milserve_library(grpc FOLDERS .
  PUBLIC milserve::dispatch
  PRIVATE milserve::runtime absl::cleanup absl::synchronization gRPC::grpc++)
