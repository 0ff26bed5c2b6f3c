// Weka's ARFF.
#include "tests/fuzz/reader_fuzzing.h"

namespace milserve::client {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ReadAndCheck({SaveAs("input.arff", AsText(data, size))}, OptionsFor(size));
  return 0;
}

}  // namespace milserve::client
