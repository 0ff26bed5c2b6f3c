// C4.5: a .names file declares the attributes; each row of the .data file holds the bag,
// the instance's name, the features and the class.
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/readers/formats/formats.h"
#include "client/readers/io/bag_folder.h"
#include "client/readers/io/line_reader.h"
#include "client/readers/limits.h"
#include "client/readers/tables/cell_splitter.h"
#include "client/readers/tables/instance_table.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

// Without its comment.
absl::string_view Content(absl::string_view line) { return Trim(line.substr(0, line.find('|'))); }

struct NamesFile {
  Header header;
  KnownColumns known;
};

// Lines with no colon list the classes, or continue a list of values.
absl::StatusOr<NamesFile> ReadNames(const std::string& path) {
  MILSERVE_ASSIGN_OR_RETURN(LineReader lines, LineReader::Open(path));
  NamesFile attributes;
  std::vector<std::string>& names = attributes.header.names;
  for (absl::string_view line; lines.Next(line);) {
    line = Content(line);
    const size_t colon = line.find(':');
    if (colon == absl::string_view::npos) continue;
    if (names.size() == kMaxColumns) {
      return Invalid("there are more attributes than the limit of ", kMaxColumns);
    }
    const bool numeric = absl::StartsWithIgnoreCase(Trim(line.substr(colon + 1)), "continuous");
    if (names.size() == 1 && !numeric) attributes.known.instance_id = 1;
    names.emplace_back(Trim(line.substr(0, colon)));
  }
  MILSERVE_RETURN_IF_ERROR(lines.status());
  if (names.empty()) return Invalid("it declares no attributes, such as \"f1: continuous.\"");
  attributes.known.bag = 0;
  if (NameKey(names.back()) != "class") names.emplace_back("class");
  attributes.known.label_candidates = {names.size() - 1};
  return attributes;
}

}  // namespace

std::array<std::string, 2> C45Files(const std::string& path) {
  const auto beside = [&](const std::string& extension) -> std::string {
    if (ExtensionOf(Unzipped(path)) == extension) return path;
    for (const std::string& ending :
         {extension, absl::AsciiStrToUpper(extension), extension + ".gz"}) {
      const std::filesystem::path other = Unzipped(path).replace_extension(ending);
      if (std::error_code ignored; std::filesystem::exists(other, ignored)) return other;
    }
    return "";
  };
  return {beside(".data"), beside(".names")};
}

absl::StatusOr<Draft> ReadC45(const std::string& path, const ReadOptions& options) {
  const auto [data_path, names_path] = C45Files(path);
  if (data_path.empty() || names_path.empty()) {
    if (!options.bag_column.empty()) return ReadCsv(path, options);
    return Invalid("C4.5 needs a .data and a .names file of the same name. To read a .data file ",
                   "alone as a table, give --bag-column and --label-column");
  }
  const absl::StatusOr<NamesFile> attributes = ReadNames(names_path);
  MILSERVE_RETURN_IF_ERROR(Within(attributes.status(), Printable(names_path)));
  const size_t width = attributes->header.names.size();
  MILSERVE_ASSIGN_OR_RETURN(ColumnPlan plan,
                            PlanColumns(attributes->header, attributes->known, options));
  plan.description.format = "C4.5";
  InstanceTable table(attributes->header, std::move(plan), NumberReader(std::nullopt, '.'));

  MILSERVE_ASSIGN_OR_RETURN(LineReader lines, LineReader::Open(data_path));
  CellSplitter splitter(',');
  const auto add_row = [&](absl::string_view row) {
    if (!splitter.Start(row)) return Invalid("a quote never closes");
    std::vector<absl::string_view>& cells = splitter.cells();
    if (cells.size() != width) {
      return Invalid("it has ", Count(cells.size(), "value"), ", but ", Printable(names_path),
                     " declares ", width, ", the class included");
    }
    cells.back() = Trim(absl::StripSuffix(Trim(cells.back()), "."));
    if (cells.back() == "?") cells.back() = "";
    return table.AddInstance(cells, lines.number());
  };
  for (absl::string_view line; lines.Next(line);) {
    line = Content(line);
    if (line.empty() || line == ".") continue;
    MILSERVE_RETURN_IF_ERROR(Within(add_row(line), "line ", lines.number()));
  }
  MILSERVE_RETURN_IF_ERROR(lines.status());
  return std::move(table).Finish();
}

}  // namespace milserve::client
