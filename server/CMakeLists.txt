find_package(SQLite3 REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

add_subdirectory(runtime)
add_subdirectory(store)
add_subdirectory(registry)
add_subdirectory(jobs)
add_subdirectory(rpc)
add_subdirectory(services)

milserve_program(milserved
  SOURCES main.cc app/metrics.cc app/node.cc app/options.cc
  DEPS milserve::services CLI11::CLI11 prometheus-cpp::pull)
set_source_files_properties(app/options.cc PROPERTIES COMPILE_OPTIONS -O0)
