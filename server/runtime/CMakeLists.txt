milserve_library(runtime
  SOURCES log.cc machine.cc periodic.cc
  PUBLIC milserve::base
  PRIVATE spdlog::spdlog nlohmann_json::nlohmann_json)
