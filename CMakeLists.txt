cmake_minimum_required(VERSION 3.25)
project(milserve VERSION 0.3.0 LANGUAGES C CXX
        DESCRIPTION "Trains and serves multiple-instance models")

include(CMakeDependentOption)
option(MILSERVE_PROGRAMS "Build milserved and milserve, and not only the libraries" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(MILSERVE_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL} MILSERVE_PROGRAMS OFF)
option(MILSERVE_WERROR "Treat compiler warnings as errors" OFF)
set(MILSERVE_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

include(deploy/cmake/toolchain.cmake)
include(deploy/cmake/targets.cmake)
include(deploy/cmake/dependencies.cmake)

if(MILSERVE_PROGRAMS)
  add_subdirectory(proto)
  # A strict build goes without, so that it notices a missing include.
  if(NOT MILSERVE_WERROR)
    include(deploy/cmake/common_headers.cmake)
  endif()
  add_subdirectory(core)
  add_subdirectory(web)
  add_subdirectory(server)
  add_subdirectory(client)
else()
  # Only what another target links is built.
  add_subdirectory(proto EXCLUDE_FROM_ALL)
  add_subdirectory(core EXCLUDE_FROM_ALL)
  add_subdirectory(web EXCLUDE_FROM_ALL)
  add_subdirectory(client EXCLUDE_FROM_ALL)
endif()

# All of core/, under one name for other projects.
add_library(milserve_core INTERFACE)
target_link_libraries(milserve_core INTERFACE milserve::selection milserve::populations)
milserve_export(core)

if(MILSERVE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(PROJECT_IS_TOP_LEVEL AND MILSERVE_PROGRAMS)
  include(deploy/cmake/install.cmake)
  include(deploy/cmake/packages.cmake)
endif()
