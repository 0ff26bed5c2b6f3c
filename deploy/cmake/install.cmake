# What `cmake --install` copies: the components `programs` and `development`. No installed
# file names the prefix, so the tree may be moved.
include(CMakePackageConfigHelpers)

# Adds to the list `out` the target and all of the project's targets that it links.
function(milserve_collect_libraries target out)
  if(NOT target IN_LIST ${out})
    list(APPEND ${out} ${target})
    get_target_property(links ${target} INTERFACE_LINK_LIBRARIES)
    string(REGEX MATCHALL "milserve::[a-z0-9_]+" links "${links}")
    list(TRANSFORM links REPLACE "::" "_")
    foreach(link IN LISTS links)
      milserve_collect_libraries(${link} ${out})
    endforeach()
  endif()
  return(PROPAGATE ${out})
endfunction()

# Adds to the list `out` the header and all of the project's headers that it includes.
function(milserve_collect_headers header out)
  if(NOT header IN_LIST ${out})
    list(APPEND ${out} ${header})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(STRINGS ${PROJECT_SOURCE_DIR}/${header} includes REGEX "^#include \"(core|client)/")
    list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
    foreach(include IN LISTS includes)
      milserve_collect_headers(${include} ${out})
    endforeach()
  endif()
  return(PROPAGATE ${out})
endfunction()

install(TARGETS milserved milserve COMPONENT programs)
install(DIRECTORY proto/milserve/v1 DESTINATION ${CMAKE_INSTALL_DATADIR}/milserve/proto/milserve COMPONENT programs)
install(DIRECTORY proto/inference DESTINATION ${CMAKE_INSTALL_DATADIR}/milserve/proto COMPONENT programs)

set(include_dir ${CMAKE_INSTALL_INCLUDEDIR}/milserve)
set(headers "")
foreach(header client/cpp/client.h client/readers/read_bags.h core/base/parallel.h core/base/status.h
               core/base/version.h core/model/classify.h core/model/localize.h core/model/model_file.h
               core/selection/trainer.h)
  milserve_collect_headers(${header} headers)
endforeach()
foreach(header IN LISTS headers)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${include_dir}/${folder} COMPONENT development)
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/generated/milserve/v1 DESTINATION ${include_dir}/milserve COMPONENT development
        FILES_MATCHING PATTERN *.pb.h PATTERN *.grpc.pb.h EXCLUDE)

set(libraries "")
foreach(library core client readers)
  milserve_collect_libraries(milserve_${library} libraries)
endforeach()
install(TARGETS ${libraries} EXPORT milserve
        ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/milserve COMPONENT development
        INCLUDES DESTINATION ${include_dir})

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/milserve)
install(EXPORT milserve NAMESPACE milserve:: FILE milserve-targets.cmake DESTINATION ${package_dir}
        COMPONENT development)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/milserve-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES deploy/cmake/milserve-config.cmake ${PROJECT_BINARY_DIR}/milserve-config-version.cmake
        DESTINATION ${package_dir} COMPONENT development)
