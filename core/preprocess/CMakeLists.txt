milserve_library(preprocess FOLDERS .
  PUBLIC milserve::kernels
  PRIVATE Eigen3::Eigen)

# Plain loops over coordinates vectorize.
set_source_files_properties(kmeans.cc preprocessor.cc PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")
