#include "client/readers/bag_files.h"

#include <algorithm>
#include <map>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/cpp/text.h"
#include "client/readers/file_version.h"
#include "client/readers/formats.h"
#include "client/readers/limits.h"
#include "client/readers/rounding_check.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

namespace fs = std::filesystem;

class Cohort {
 public:
  Cohort() { draft_.data.type = ElementType::kFloat16; }

  absl::Status Add(const fs::path& path, const ReadOptions& options) {
    const FileVersion version(path);
    const bool is_npy = ExtensionOf(path) == ".npy";
    MILSERVE_ASSIGN_OR_RETURN(BagFile file, is_npy ? OpenNpy(path) : OpenHdf5(path, options));
    Bag& bag = file.bag;
    bag.source = version.Guard(std::move(bag.source));
    bag.id = bag.slides.front().id = path.stem();
    MILSERVE_RETURN_IF_ERROR(CheckText("file name", bag.id));
    if (const auto [other, is_new] = names_.emplace(bag.id, path.filename()); !is_new) {
      return Invalid(Quote(other->second), " is the same bag; keep only one of the two");
    }
    BagCollection& data = draft_.data;
    if (bag.rows > 0 && data.features == 0) {
      data.features = file.features;
      data.format = is_npy ? "NumPy" : "HDF5";
      first_name_ = path.filename();
      rounding_.emplace(data.features);
    }
    if (bag.rows > 0 && file.features != data.features) {
      return Invalid("it has ", file.features, " features, but ", Quote(first_name_), " has ",
                     data.features, "; all files must come from the same encoder");
    }
    if (bag.rows > 0 && file.type == ElementType::kFloat32) data.type = file.type;
    MILSERVE_RETURN_IF_ERROR(NoteEncoder(file.encoder, path));
    if (rounding_) rounding_->AddRows(file.exact_rows);
    data.bags.push_back(std::move(bag));
    return absl::OkStatus();
  }

  Draft Finish() && {
    if (rounding_) draft_.blurred_columns = rounding_->BlurredFeatures();
    return std::move(draft_);
  }

 private:
  absl::Status NoteEncoder(const std::string& encoder, const fs::path& path) {
    std::string& known = draft_.data.encoder;
    if (known.empty()) {
      known = encoder;
      encoder_source_ = path.filename();
    }
    if (encoder.empty() || TextKey(encoder) == TextKey(known)) return absl::OkStatus();
    return Invalid("its encoder is ", Quote(encoder), ", but that of ", Quote(encoder_source_),
                   " is ", Quote(known), "; all files must come from the same encoder");
  }

  Draft draft_;
  std::map<std::string, std::string> names_;
  std::string first_name_;
  std::string encoder_source_;
  std::optional<RoundingCheck> rounding_;
};

}  // namespace

std::string ExtensionOf(const fs::path& path) {
  return absl::AsciiStrToLower(path.extension().string());
}

bool IsBagFile(const fs::path& path) {
  const std::string extension = ExtensionOf(path);
  return extension == ".h5" || extension == ".hdf5" || extension == ".npy";
}

absl::Status RefuseForeignFormat(const fs::path& path) {
  const std::string extension = ExtensionOf(path);
  if (extension == ".pt" || extension == ".pth" || extension == ".pkl" || extension == ".pickle") {
    return Invalid(
        "this is a pickle, which can run code when it is read, so milserve does not. ",
        "Use the .h5 files that CLAM writes beside its .pt files, pass the tensors to ",
        "the Python package, or save each with numpy.save(NAME, torch.load(FILE).numpy())");
  }
  if (extension == ".npz") {
    return Invalid("this is a zip archive of .npy files; unzip it and give the folder");
  }
  if (extension == ".xlsx" || extension == ".xls" || extension == ".ods") {
    return Invalid("this is a workbook; save its sheet as \"CSV UTF-8\"");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<fs::path>> ListBagFiles(const fs::path& folder) {
  std::vector<fs::path> files;
  std::vector<std::string> others;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    std::string name = entry->path().filename();
    // Such as the ._NAME.h5 that macOS leaves beside NAME.h5.
    if (absl::StartsWith(name, ".")) continue;
    if (!IsBagFile(name)) {
      others.push_back(std::move(name));
    } else if (files.size() == kMaxBags) {
      return TooManyBags();
    } else {
      files.push_back(entry->path());
    }
  }
  if (error) return absl::ErrnoToStatus(error.value(), "cannot list it");
  std::ranges::sort(files);
  if (!files.empty()) return files;
  std::ranges::sort(others);
  for (const std::string& name : others) {
    if (absl::StartsWith(ExtensionOf(name), ".xls")) continue;
    MILSERVE_RETURN_IF_ERROR(Within(RefuseForeignFormat(name), Printable(name)));
  }
  return Invalid("the folder holds no .h5 or .npy files", others.empty() ? "" : ", only ",
                 QuotedList(others, 5));
}

absl::StatusOr<Draft> ReadBagFiles(const fs::path& path, const ReadOptions& options) {
  if (options.labels.empty() && (!options.label_column.empty() || !options.time_column.empty() ||
                                 !options.group_by.empty() || !options.bag_by.empty())) {
    return Invalid("--label-column, --time-column, --group-by and --bag-by name columns of a ",
                   "label table; give it with --labels");
  }
  Cohort cohort;
  if (std::error_code ignored; !fs::is_directory(path, ignored)) {
    MILSERVE_RETURN_IF_ERROR(cohort.Add(path, options));
    return std::move(cohort).Finish();
  }
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<fs::path> files, ListBagFiles(path));
  std::vector<std::string> skipped;
  absl::Status first_skip;
  for (const fs::path& file : files) {
    const std::string name = file.filename();
    absl::Status status = Within(cohort.Add(file, options), Printable(name));
    if (absl::IsFailedPrecondition(status)) {
      skipped.push_back(name);
      first_skip.Update(status);
    } else if (!status.ok()) {
      return status;
    }
  }
  if (skipped.size() == files.size()) return first_skip;
  Draft draft = std::move(cohort).Finish();
  if (!skipped.empty()) {
    draft.data.warnings.push_back(absl::StrCat("skipped ", Count(skipped.size(), "file"),
                                               " with no features: ", QuotedList(skipped), ". ",
                                               first_skip.message()));
  }
  return draft;
}

}  // namespace milserve::client
