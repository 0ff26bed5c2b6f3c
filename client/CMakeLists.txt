# Apart from the rest of cpp/, so that the readers do not link gRPC.
milserve_library(collection
  SOURCES cpp/bag_collection.cc cpp/files.cc cpp/heat_maps.cc cpp/row_source.cc
  PUBLIC milserve::conventions absl::function_ref)

find_package(Boost CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(hdf5 REQUIRED IMPORTED_TARGET hdf5)
pkg_check_modules(matio REQUIRED IMPORTED_TARGET matio)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(pugixml REQUIRED IMPORTED_TARGET pugixml)
pkg_check_modules(lzf REQUIRED IMPORTED_TARGET liblzf)
milserve_library(readers
  FOLDERS readers readers/formats readers/io readers/marks readers/study readers/tables
  PUBLIC milserve::collection
  PRIVATE absl::hash absl::time Eigen3::Eigen ZLIB::ZLIB PkgConfig::hdf5 PkgConfig::matio PkgConfig::utf8proc PkgConfig::zip PkgConfig::pugixml
          PkgConfig::lzf $<BUILD_INTERFACE:Boost::headers> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

milserve_library(client
  SOURCES cpp/client.cc cpp/connection.cc cpp/predict.cc cpp/upload.cc
  PUBLIC milserve::collection milserve::api_proto
  PRIVATE milserve::standard_proto gRPC::grpc++)

milserve_library(report FOLDERS report
  PUBLIC milserve::collection milserve::wording
  PRIVATE milserve::readers milserve::web absl::cleanup absl::time nlohmann_json::nlohmann_json)

find_package(CLI11 CONFIG REQUIRED)
milserve_library(flags FOLDERS cli/flags
  PUBLIC milserve::client milserve::intake milserve::readers milserve::report absl::str_format absl::time CLI11::CLI11)
# They run once, and are slow to optimize.
target_compile_options(milserve_flags PRIVATE -O0)
milserve_program(milserve FOLDERS cli cli/commands cli/local cli/print DEPS milserve::flags absl::cleanup absl::cord)
