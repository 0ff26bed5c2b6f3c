milserve_library(kernels FOLDERS .
  PUBLIC milserve::bags
  PRIVATE hwy::hwy)
# Register tiles are arrays of vectors, which needs vectors of a fixed size.
target_compile_definitions(milserve_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
# A Highway source includes itself once for each instruction set.
set_target_properties(milserve_kernels PROPERTIES UNITY_BUILD OFF)
# These checks would keep the tiles out of the registers, and make tests many times slower.
# Each load and store is still checked.
if(MILSERVE_SANITIZE MATCHES address)
  target_compile_options(milserve_kernels PRIVATE -O2 -fno-sanitize-address-use-after-scope
                                                  -fno-sanitize=null,alignment,pointer-overflow,object-size,bounds)
endif()
