# How the project's own targets are declared.
include(GNUInstallDirs)

function(milserve_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow $<$<BOOL:${MILSERVE_WERROR}>:-Werror>)
endfunction()

# Makes milserve_NAME known as milserve::NAME, in the build and once installed.
function(milserve_export name)
  add_library(milserve::${name} ALIAS milserve_${name})
  set_target_properties(milserve_${name} PROPERTIES EXPORT_NAME ${name})
endfunction()

# milserve_library(NAME SOURCES file... [PUBLIC target...] [PRIVATE target...])
function(milserve_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(milserve_${name} STATIC ${arg_SOURCES})
  target_include_directories(milserve_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_features(milserve_${name} PUBLIC cxx_std_20)
  target_link_libraries(milserve_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  milserve_warnings(milserve_${name})
  milserve_export(${name})
endfunction()

# milserve_program(NAME SOURCES file... DEPS target...)
function(milserve_program name)
  cmake_parse_arguments(arg "" "" "SOURCES;DEPS" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${arg_DEPS})
  milserve_warnings(${name})
endfunction()
