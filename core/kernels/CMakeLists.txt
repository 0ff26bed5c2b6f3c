milserve_library(kernels FOLDERS .
  PUBLIC milserve::bags
  PRIVATE hwy::hwy)
# Register tiles are arrays of vectors, which needs vectors of a fixed size.
target_compile_definitions(milserve_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
# A Highway source includes itself once for each instruction set.
set_target_properties(milserve_kernels PROPERTIES UNITY_BUILD OFF)
