# Apart from the rest of cpp/, so that the readers do not link gRPC.
milserve_library(collection
  SOURCES cpp/bag_collection.cc cpp/row_source.cc cpp/text.cc
  PUBLIC milserve::bags absl::function_ref)

find_package(ZLIB REQUIRED)
pkg_check_modules(hdf5 REQUIRED IMPORTED_TARGET hdf5)
pkg_check_modules(matio REQUIRED IMPORTED_TARGET matio)
milserve_library(readers
  SOURCES readers/arff.cc readers/bag_builder.cc readers/bag_files.cc readers/bag_matcher.cc readers/c45.cc
          readers/cell_splitter.cc readers/column_plan.cc readers/columns.cc readers/csv.cc readers/delimited.cc
          readers/draft.cc readers/folds_file.cc readers/hdf5.cc readers/instance_table.cc readers/label_table.cc
          readers/limits.cc readers/line_reader.cc readers/mat.cc readers/mat_file.cc readers/npy.cc
          readers/numbers.cc readers/read_bags.cc readers/survey.cc
  PUBLIC milserve::collection
  PRIVATE absl::hash ZLIB::ZLIB PkgConfig::hdf5 PkgConfig::matio)
# Their loops over every value vectorize.
set_source_files_properties(readers/npy.cc readers/survey.cc PROPERTIES COMPILE_OPTIONS -O3)
