milserve_library(kernels
  SOURCES distances.cc instruction_set.cc point_set.cc pooling.cc scaling.cc splits.cc training.cc
  PUBLIC milserve::bags
  PRIVATE hwy::hwy)
# Register tiles are arrays of vectors, which needs vectors of a fixed size.
target_compile_definitions(milserve_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
