# A project that uses milserve: the installed one, or else the one at -DMILSERVE_GIT_URL.
cmake_minimum_required(VERSION 3.25)
project(example LANGUAGES CXX)

if(MILSERVE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(milserve GIT_REPOSITORY ${MILSERVE_GIT_URL} GIT_TAG ${MILSERVE_GIT_TAG})
  FetchContent_MakeAvailable(milserve)
else()
  find_package(milserve 0.1 REQUIRED)
endif()

add_executable(example example.cc)
target_link_libraries(example PRIVATE milserve::core milserve::client milserve::readers)
