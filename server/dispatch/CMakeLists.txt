milserve_library(dispatch
  SOURCES admission.cc audit_log.cc call_threads.cc dispatcher.cc exchange.cc subjects.cc tokens.cc
  PUBLIC milserve::base milserve::api_proto
  PRIVATE milserve::runtime OpenSSL::Crypto)
