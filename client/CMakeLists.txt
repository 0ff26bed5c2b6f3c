# Apart from the rest of cpp/, so that the readers do not link gRPC.
milserve_library(collection
  SOURCES cpp/bag_collection.cc cpp/files.cc cpp/heat_maps.cc cpp/row_source.cc cpp/text.cc
  PUBLIC milserve::bags milserve::model_proto absl::function_ref
  PRIVATE PkgConfig::utf8proc)

find_package(ZLIB REQUIRED)
pkg_check_modules(hdf5 REQUIRED IMPORTED_TARGET hdf5)
pkg_check_modules(matio REQUIRED IMPORTED_TARGET matio)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(pugixml REQUIRED IMPORTED_TARGET pugixml)
pkg_check_modules(lzf REQUIRED IMPORTED_TARGET liblzf)
milserve_library(readers
  SOURCES readers/arff.cc readers/bag_builder.cc readers/bag_files.cc readers/bag_folder.cc readers/bag_matcher.cc
          readers/c45.cc readers/cell_splitter.cc readers/column_plan.cc readers/columns.cc readers/csv.cc
          readers/delimited.cc readers/draft.cc readers/dtype.cc readers/events.cc readers/facts.cc
          readers/file_version.cc readers/folds_file.cc readers/groups.cc readers/h5ad.cc readers/hdf5.cc
          readers/hdf5_file.cc readers/incomplete.cc readers/instance_table.cc readers/joined_table.cc
          readers/label_table.cc readers/labels.cc readers/limits.cc readers/line_reader.cc readers/lzf_filter.cc
          readers/mat.cc readers/mat_file.cc readers/npy.cc readers/nuisance.cc readers/numbers.cc
          readers/outcome_columns.cc readers/outcomes.cc readers/read_bags.cc readers/rounding_check.cc
          readers/split_parts.cc readers/stacked_tables.cc readers/survey.cc readers/tensor_pickle.cc readers/torch.cc
          readers/workbook.cc readers/zip_archive.cc
  PUBLIC milserve::collection
  PRIVATE absl::hash ZLIB::ZLIB PkgConfig::hdf5 PkgConfig::matio PkgConfig::utf8proc PkgConfig::zip PkgConfig::pugixml
          PkgConfig::lzf)
# Their loops over every value vectorize.
set_source_files_properties(readers/bag_builder.cc readers/dtype.cc readers/rounding_check.cc readers/survey.cc
  PROPERTIES COMPILE_OPTIONS -O3)

milserve_library(client
  SOURCES cpp/client.cc cpp/connection.cc cpp/predict.cc cpp/upload.cc
  PUBLIC milserve::collection milserve::api_proto
  PRIVATE milserve::standard_proto gRPC::grpc++)

find_package(nlohmann_json CONFIG REQUIRED)
pkg_check_modules(rapidjson REQUIRED IMPORTED_TARGET RapidJSON)
milserve_library(report
  SOURCES report/answers.cc report/colour_scale.cc report/csv_writer.cc report/figures.cc report/geojson.cc
          report/instance_details.cc report/json_writer.cc report/message_json.cc report/output_file.cc
          report/html_file.cc report/pages.cc report/picture_header.cc report/result_tables.cc report/thumbnails.cc
  PUBLIC milserve::collection milserve::api_proto
  PRIVATE milserve::readers milserve::web absl::cleanup absl::time nlohmann_json::nlohmann_json PkgConfig::rapidjson)

find_package(CLI11 CONFIG REQUIRED)
milserve_program(milserve
  SOURCES cli/answer_output.cc cli/arguments.cc cli/compare.cc cli/console.cc cli/data_flags.cc cli/data_summary.cc
          cli/evaluation_output.cc cli/evidence_output.cc cli/flags.cc cli/grammar.cc cli/inputs.cc cli/inspect.cc
          cli/instance_output.cc cli/job_output.cc cli/kept_maps.cc cli/learn.cc cli/local.cc cli/localize.cc
          cli/main.cc cli/manage.cc cli/model_card.cc cli/model_diff.cc cli/model_history.cc cli/models.cc
          cli/outputs.cc cli/predict.cc cli/private_server.cc cli/settings.cc
  DEPS milserve::client milserve::readers milserve::report absl::cleanup absl::cord absl::str_format absl::time
       CLI11::CLI11)
# They run once, and are slow to optimize.
set_source_files_properties(cli/arguments.cc cli/data_flags.cc cli/flags.cc cli/grammar.cc
  PROPERTIES COMPILE_OPTIONS -O0)
