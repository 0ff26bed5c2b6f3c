# How the project's own targets are declared.
include(GNUInstallDirs)

function(milserve_warnings target)
  # In a unit of several sources, GCC takes each source for a header, whose types may not be private.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
                                           $<$<BOOL:${MILSERVE_WERROR}>:-Werror>)
endfunction()

# Makes milserve_NAME known as milserve::NAME, in the build and once installed.
function(milserve_export name)
  add_library(milserve::${name} ALIAS milserve_${name})
  set_target_properties(milserve_${name} PROPERTIES EXPORT_NAME ${name})
endfunction()

# Gives the target the named sources, and the .cc files that lie directly in the folders. Most of a
# file's compile time goes to the libraries' headers, so several are compiled as one unit, and the
# private names within one target must differ.
function(milserve_sources target sources folders)
  foreach(folder IN LISTS folders)
    file(GLOB found RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${folder}/*.cc)
    list(APPEND sources ${found})
  endforeach()
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 20)
  if(TARGET milserve_common_headers)
    target_precompile_headers(${target} REUSE_FROM milserve_common_headers)
    target_include_directories(${target} SYSTEM PRIVATE $<TARGET_PROPERTY:milserve_common_headers,INCLUDE_DIRECTORIES>)
  endif()
endfunction()

# milserve_library(NAME [FOLDERS folder...] [SOURCES file...] [PUBLIC target...] [PRIVATE target...])
function(milserve_library name)
  cmake_parse_arguments(arg "" "" "FOLDERS;SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(milserve_${name} STATIC)
  milserve_sources(milserve_${name} "${arg_SOURCES}" "${arg_FOLDERS}")
  target_include_directories(milserve_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_features(milserve_${name} PUBLIC cxx_std_20)
  target_link_libraries(milserve_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  milserve_warnings(milserve_${name})
  milserve_export(${name})
endfunction()

# milserve_program(NAME [FOLDERS folder...] [SOURCES file...] DEPS target...)
function(milserve_program name)
  cmake_parse_arguments(arg "" "" "FOLDERS;SOURCES;DEPS" ${ARGN})
  add_executable(${name})
  milserve_sources(${name} "${arg_SOURCES}" "${arg_FOLDERS}")
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${arg_DEPS})
  milserve_warnings(${name})
endfunction()
