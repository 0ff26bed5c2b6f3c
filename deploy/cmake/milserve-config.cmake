# find_package(milserve [COMPONENTS core client readers]) gives milserve::core, milserve::client and
# milserve::readers. Only `client` needs gRPC, and only `readers` needs HDF5 and matio.
include(CMakeFindDependencyMacro)

if(NOT milserve_FIND_COMPONENTS)
  set(milserve_FIND_COMPONENTS core client readers)
endif()

# Like find_dependency, for a library that only pkg-config knows.
macro(milserve_find_module target module)
  pkg_check_modules(${target} QUIET IMPORTED_TARGET ${module})
  if(NOT ${target}_FOUND)
    set(milserve_NOT_FOUND_MESSAGE "milserve needs ${module}, which pkg-config does not find")
    set(milserve_FOUND FALSE)
    return()
  endif()
endmacro()

find_dependency(Threads)
find_dependency(absl CONFIG)
# Current Protobuf ships a CMake package; Debian 12's is found by CMake's module.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_dependency(Protobuf MODULE)
endif()
find_dependency(OpenSSL COMPONENTS Crypto)
find_dependency(Eigen3 CONFIG)
find_dependency(hwy CONFIG)
find_dependency(PkgConfig)
milserve_find_module(lbfgs liblbfgs)
milserve_find_module(utf8proc libutf8proc)

foreach(milserve_component IN LISTS milserve_FIND_COMPONENTS)
  if(milserve_component STREQUAL "client")
    find_dependency(gRPC CONFIG)
  elseif(milserve_component STREQUAL "readers")
    find_dependency(ZLIB)
    milserve_find_module(hdf5 hdf5)
    milserve_find_module(matio matio)
  elseif(NOT milserve_component STREQUAL "core")
    set(milserve_NOT_FOUND_MESSAGE "milserve has the components core, client and readers, not ${milserve_component}")
    set(milserve_FOUND FALSE)
    return()
  endif()
  set(milserve_${milserve_component}_FOUND TRUE)
endforeach()

include(${CMAKE_CURRENT_LIST_DIR}/milserve-targets.cmake)
