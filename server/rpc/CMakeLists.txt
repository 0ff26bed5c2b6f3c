milserve_library(rpc
  SOURCES admission.cc call_threads.cc exchange.cc listener.cc tokens.cc
  PUBLIC milserve::base protobuf::libprotobuf
  PRIVATE milserve::runtime gRPC::grpc++ OpenSSL::Crypto)
