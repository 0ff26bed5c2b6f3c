// Delimited text, as instances, beside another table, as a label table and as a folds file.
#include "client/readers/study/folds_file.h"
#include "tests/fuzz/reader_fuzzing.h"

namespace milserve::client {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::string kBagsPath = SaveAs("bags.csv", "bag_id,a,b\nx,1,2\ny,3,4\ny,5,6\n");
  const std::string path = SaveAs("input.csv", AsText(data, size));
  ReadOptions options = OptionsFor(size);
  ReadAndCheck({path}, options);
  ReadAndCheck({kBagsPath, path}, options);
  ReadAndCheck({path, kBagsPath}, options);
  options.labels = path;
  ReadAndCheck({kBagsPath}, options);
  static const std::string kSlidesPath = SaveAs("slides.csv", "bag_id,case_id\nx,p\ny,q\n");
  options.joined_labels = {kSlidesPath};
  ReadAndCheck({kBagsPath}, options);

  BagCollection listed;
  listed.bags.emplace_back().id = "x";
  listed.bags.emplace_back().id = "y";
  const absl::StatusOr<FoldsFile> folds = ReadFolds(path, listed);
  Require(!folds.ok() || folds->repeats.front().size() == listed.bags.size());
  return 0;
}

}  // namespace milserve::client
