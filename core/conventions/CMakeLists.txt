milserve_library(conventions FOLDERS . PUBLIC milserve::bags PRIVATE absl::str_format)
