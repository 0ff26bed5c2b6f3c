file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.html *.css *.js)
set(contents ${PROJECT_BINARY_DIR}/generated/web/contents.inc)
add_custom_command(
  OUTPUT ${contents}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${contents} "-DFILES=${files}" -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${files}
  VERBATIM)

milserve_library(web SOURCES files.cc ${contents})
target_include_directories(milserve_web PRIVATE ${PROJECT_BINARY_DIR}/generated)
