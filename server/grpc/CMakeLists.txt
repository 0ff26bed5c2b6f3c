milserve_library(grpc
  SOURCES credentials.cc exchange.cc inflow.cc listener.cc
  PUBLIC milserve::dispatch
  PRIVATE milserve::runtime absl::cleanup absl::synchronization gRPC::grpc++)
