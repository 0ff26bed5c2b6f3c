milserve_library(runtime FOLDERS .
  PUBLIC milserve::base
  PRIVATE absl::time spdlog::spdlog nlohmann_json::nlohmann_json OpenSSL::SSL)
