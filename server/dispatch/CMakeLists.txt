milserve_library(dispatch FOLDERS .
  PUBLIC milserve::base milserve::api_proto
  PRIVATE milserve::runtime OpenSSL::Crypto)
