find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# milserve_test(NAME DEPS target...)
# One program of the folder's *_test.cc files.
# Tests find the public data sets through MILSERVE_DATA_DIR, and skip where it is absent.
function(milserve_test name)
  cmake_parse_arguments(arg "" "" "DEPS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
  milserve_program(${name} SOURCES ${sources} DEPS ${arg_DEPS} GTest::gmock GTest::gtest_main)
  # Test bodies are slow to optimize and spend no time of their own.
  target_compile_options(${name} PRIVATE -O0)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST
    PROPERTIES ENVIRONMENT MILSERVE_DATA_DIR=${PROJECT_SOURCE_DIR}/../shared/data)
endfunction()

add_subdirectory(core)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(bench)
