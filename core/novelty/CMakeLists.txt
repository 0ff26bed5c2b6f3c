milserve_library(novelty FOLDERS .
  PUBLIC milserve::kernels
  PRIVATE absl::str_format milserve::preprocess)

# Plain loops over coordinates vectorize.
target_compile_options(milserve_novelty PRIVATE -O3 -fno-math-errno -fno-trapping-math)
