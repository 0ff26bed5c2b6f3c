milserve_library(runtime
  SOURCES address.cc certificates.cc heap.cc log.cc machine.cc periodic.cc
  PUBLIC milserve::base
  PRIVATE absl::time spdlog::spdlog nlohmann_json::nlohmann_json OpenSSL::SSL)
