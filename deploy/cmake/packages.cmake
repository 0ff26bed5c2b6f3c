# `cpack` makes two Debian packages: milserve and libmilserve-dev.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The milserve project" CACHE STRING "Maintainer of the packages")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME milserve)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION "The server, the command line and the .proto files of the API.")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libmilserve-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "The core, client and reader libraries, for CMake's find_package(milserve).")
# What milserve-config.cmake looks for. gRPC's CMake package does not load without its plugins.
set(development_packages libabsl-dev libeigen3-dev libgrpc++-dev libhdf5-dev libhwy-dev liblbfgs-dev libmatio-dev
                         liblzf-dev libprotobuf-dev libpugixml-dev libssl-dev libutf8proc-dev libzip-dev
                         pkg-config protobuf-compiler-grpc zlib1g-dev)
list(JOIN development_packages ", " CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS)

include(CPack)
