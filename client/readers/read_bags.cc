#include "client/readers/read_bags.h"

#include <filesystem>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "client/cpp/text.h"
#include "client/readers/bag_files.h"
#include "client/readers/bag_folder.h"
#include "client/readers/columns.h"
#include "client/readers/draft.h"
#include "client/readers/file_version.h"
#include "client/readers/formats.h"
#include "client/readers/label_table.h"
#include "client/readers/limits.h"
#include "client/readers/outcome_columns.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

namespace fs = std::filesystem;

// The file beside `stem` with this extension, or nothing.
fs::path Sibling(const fs::path& stem, const std::string& extension) {
  for (const std::string& ending :
       {extension, absl::AsciiStrToUpper(extension), extension + ".gz"}) {
    fs::path path = fs::path(stem).replace_extension(ending);
    if (std::error_code ignored; fs::exists(path, ignored)) return path;
  }
  return {};
}

bool IsC45(const fs::path& unzipped) {
  return ExtensionOf(unzipped) == ".data" || ExtensionOf(unzipped) == ".names";
}

// The columns of a matrix are all features.
absl::StatusOr<Draft> IgnoreColumns(absl::StatusOr<Draft> draft, const ReadOptions& options) {
  if (!draft.ok() || options.ignore.empty()) return draft;
  BagCollection& data = draft->data;
  Header header{data.feature_names, /*named=*/!data.feature_names.empty()};
  header.names.resize(data.features);
  std::vector<bool> ignored(data.features);
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<size_t> columns,
                            header.FindAll("--ignore", options.ignore));
  for (const size_t column : columns) ignored[column] = true;
  std::vector<size_t> kept;
  for (size_t column = 0; column < data.features; ++column) {
    if (ignored[column]) {
      data.roles.ignored.push_back(header.Name(column));
    } else {
      kept.push_back(column);
    }
  }
  MILSERVE_RETURN_IF_ERROR(CheckShape(1, kept.size()));
  data.SelectFeatures(std::move(kept));
  return draft;
}

// Applies the flags about columns to plain arrays. A table's reader has done so.
absl::StatusOr<Draft> FinishArrays(absl::StatusOr<Draft> draft, const ReadOptions& options) {
  if (!draft.ok() || draft->data.from_table) return draft;
  if (!options.instance_id.empty() || !options.instance_label.empty()) {
    return Invalid(
        "--instance-id and --instance-label apply to tables, AnnData, ARFF and C4.5 only");
  }
  return IgnoreColumns(std::move(draft), options);
}

// The data may repeat an outcome that no flag named, and that only the label table made known.
absl::Status IgnoreOutcome(Draft& draft) {
  BagCollection& data = draft.data;
  std::set<std::string> keys;
  for (const Fact& fact : draft.facts.outcome) {
    if (!NumberOf(fact.name)) keys.insert(NameKey(fact.name));
  }
  std::vector<size_t> kept;
  for (size_t i = 0; i < data.feature_names.size(); ++i) {
    if (keys.contains(NameKey(data.feature_names[i]))) {
      data.roles.ignored.push_back(data.feature_names[i]);
    } else {
      kept.push_back(i);
    }
  }
  if (kept.size() == data.feature_names.size()) return absl::OkStatus();
  data.SelectFeatures(std::move(kept));
  return CheckShape(1, data.features);
}

absl::StatusOr<Draft> ReadDraft(const fs::path& path, ReadOptions options) {
  if (!options.labels.empty()) {
    // What the flags name is in the label table, and nothing in the data competes with it.
    if (!options.group_by.empty()) options.no_groups = true;
    if (!options.bag_by.empty()) options.model_bag_by = "";
    options.group_by = options.bag_by = "";
    if (NumberOf(options.label_column)) options.label_column = "";
  }
  std::error_code error;
  const bool is_folder = fs::is_directory(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot open it");
  if (is_folder || IsBagFile(path)) return FinishArrays(ReadBagFiles(path, options), options);
  if (ExtensionOf(path) == ".h5ad") return IgnoreColumns(ReadH5ad(path, options), options);

  const fs::path unzipped = Unzipped(path);
  MILSERVE_RETURN_IF_ERROR(RefuseForeignFormat(unzipped));
  const std::string extension = ExtensionOf(unzipped);
  if (unzipped != path && (extension == ".mat" || IsBagFile(unzipped))) {
    return Invalid("only text is read through gzip; unpack it with gunzip");
  }
  if (extension == ".mat") return FinishArrays(ReadMat(path, options), options);
  if (extension == ".arff") return ReadArff(path, options);
  if (IsC45(unzipped)) {
    const fs::path data = Sibling(unzipped, ".data");
    const fs::path names = Sibling(unzipped, ".names");
    if (!data.empty() && !names.empty()) {
      return ReadC45(extension == ".data" ? path : data, names, options);
    }
    if (options.bag_column.empty()) {
      return Invalid("C4.5 needs a .data and a .names file of the same name. To read a .data file ",
                     "alone as a table, give --bag-column and --label-column");
    }
  }
  return ReadCsv(path, options);
}

}  // namespace

absl::StatusOr<BagCollection> ReadBags(const std::string& path, const ReadOptions& options) {
  MILSERVE_RETURN_IF_ERROR(CheckOutcomeFlags(options));
  const FileVersion version(path);
  absl::StatusOr<Draft> draft = ReadDraft(path, options);
  MILSERVE_RETURN_IF_ERROR(version.Check());
  MILSERVE_RETURN_IF_ERROR(Within(draft.status(), Printable(path)));
  std::string where = Printable(path);
  if (!options.labels.empty()) {
    MILSERVE_RETURN_IF_ERROR(ApplyLabelTables(options, *draft));
    if (options.model_width == 0) MILSERVE_RETURN_IF_ERROR(Within(IgnoreOutcome(*draft), where));
    absl::StrAppend(&where, " with ", Printable(List(options.LabelTables())));
  }
  absl::StatusOr<BagCollection> data = Complete(*std::move(draft), options);
  MILSERVE_RETURN_IF_ERROR(Within(data.status(), where));
  return data;
}

std::vector<std::string> DataFiles(const std::string& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    std::vector<std::string> files = ListBagFolder(path).value_or(BagFolder()).bags;
    for (std::string& file : files) file = fs::path(path) / file;
    return files;
  }
  const fs::path unzipped = Unzipped(path);
  if (!IsC45(unzipped)) return {path};
  return {path, Sibling(unzipped, ".data"), Sibling(unzipped, ".names")};
}

}  // namespace milserve::client
