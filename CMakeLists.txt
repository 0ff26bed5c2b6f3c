cmake_minimum_required(VERSION 3.25)
project(milserve VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Trains and serves multiple-instance models")

option(MILSERVE_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(MILSERVE_WERROR "Treat compiler warnings as errors" OFF)
set(MILSERVE_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

include(deploy/cmake/toolchain.cmake)
include(deploy/cmake/targets.cmake)
include(deploy/cmake/dependencies.cmake)

add_subdirectory(proto)
add_subdirectory(core)
add_subdirectory(server)
add_subdirectory(client)

if(MILSERVE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
