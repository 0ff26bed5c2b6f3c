milserve_library(http
  SOURCES connect.cc connection.cc exchange.cc json_size.cc listener.cc message.cc open_inference.cc router.cc
          site.cc tensor_json.cc
  PUBLIC milserve::dispatch
  PRIVATE milserve::inference_proto milserve::runtime milserve::web absl::cord absl::time Boost::headers
          nlohmann_json::nlohmann_json OpenSSL::SSL)
