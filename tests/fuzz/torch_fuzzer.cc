// The pickle of a .pt file. It is put in a sound archive, whose checksums would stop any mutation.
#include <zip.h>

#include "tests/fuzz/reader_fuzzing.h"

namespace milserve::client {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string path = SaveAs("input.pt", "");
  const std::string storage(48, '\x3c');
  zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  const auto add = [&](const char* name, std::string_view bytes) {
    zip_source_t* source = zip_source_buffer(archive, bytes.data(), bytes.size(), 0);
    zip_set_file_compression(archive, zip_file_add(archive, name, source, 0), ZIP_CM_STORE, 0);
  };
  add("input/data.pkl", AsText(data, size));
  add("input/data/0", storage);
  Require(zip_close(archive) == 0);
  ReadOptions options;
  options.purpose = Purpose::kPredict;
  ReadAndCheck({path}, options);
  return 0;
}

}  // namespace milserve::client
