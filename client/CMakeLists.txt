# Apart from the rest of cpp/, so that the readers do not link gRPC.
milserve_library(collection
  SOURCES cpp/bag_collection.cc cpp/row_source.cc cpp/text.cc
  PUBLIC milserve::bags absl::function_ref)
