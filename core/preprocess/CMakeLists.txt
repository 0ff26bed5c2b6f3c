milserve_library(preprocess
  SOURCES fit.cc kmeans.cc moments.cc pca.cc preprocessor.cc
  PUBLIC milserve::kernels
  PRIVATE Eigen3::Eigen)

# Plain loops over coordinates vectorize.
set_source_files_properties(kmeans.cc PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")
