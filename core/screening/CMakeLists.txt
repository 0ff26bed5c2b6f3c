milserve_library(screening FOLDERS .
  PUBLIC milserve::model
  PRIVATE absl::str_format milserve::kernels)

# Plain loops over coordinates vectorize.
set_source_files_properties(near_copies.cc screen.cc PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")
