// C4.5: the .names file, a tilde, then the .data file.
#include "tests/fuzz/reader_fuzzing.h"

namespace milserve::client {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text = AsText(data, size);
  const size_t tilde = text.find('~');
  SaveAs("input.names", text.substr(0, tilde));
  ReadAndCheck({SaveAs("input.data", text.substr(tilde + 1))}, OptionsFor(size));
  return 0;
}

}  // namespace milserve::client
