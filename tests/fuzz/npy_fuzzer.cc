// NumPy's .npy.
#include "tests/fuzz/reader_fuzzing.h"

namespace milserve::client {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ReadOptions options;
  options.purpose = Purpose::kPredict;
  ReadAndCheck({SaveAs("input.npy", AsText(data, size))}, options);
  return 0;
}

}  // namespace milserve::client
