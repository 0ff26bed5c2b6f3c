// Weka's ARFF. A relational attribute holds a bag's instances as one quoted value.
#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/readers/formats/formats.h"
#include "client/readers/io/line_reader.h"
#include "client/readers/limits.h"
#include "client/readers/tables/instance_table.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

char Unescape(char escaped) {
  if (escaped == 'n') return '\n';
  if (escaped == 'r') return '\r';
  return escaped == 't' ? '\t' : escaped;
}

// Takes a quoted value, or else the text before one of `stops`, and the spaces around it.
// A bare ? is Weka's missing value, and becomes blank.
absl::Status TakeValue(absl::string_view& text, absl::string_view stops, std::string& value) {
  value.clear();
  text = absl::StripLeadingAsciiWhitespace(text);
  size_t end = 0;
  if (absl::StartsWith(text, "'") || absl::StartsWith(text, "\"")) {
    for (end = 1; end < text.size() && text[end] != text[0]; ++end) {
      value += text[end] == '\\' && end + 1 < text.size() ? Unescape(text[++end]) : text[end];
    }
    if (end++ == text.size()) return Invalid("a quote never closes; is the file cut short?");
  } else {
    while (end < text.size() && !absl::StrContains(stops, text[end])) ++end;
    const absl::string_view bare = absl::StripTrailingAsciiWhitespace(text.substr(0, end));
    if (bare != "?") value.assign(bare.data(), bare.size());
  }
  text = absl::StripLeadingAsciiWhitespace(text.substr(end));
  return absl::OkStatus();
}

// Fills all of `values` from one row.
absl::Status SplitRow(absl::string_view row, std::vector<std::string>& values) {
  if (absl::StartsWith(row, "{")) {
    return Invalid("sparse rows are not read; apply Weka's SparseToNonSparse filter");
  }
  size_t count = 0;
  bool more = true;
  for (; more && count < values.size(); ++count) {
    MILSERVE_RETURN_IF_ERROR(TakeValue(row, ", \t%{", values[count]));
    more = absl::ConsumePrefix(&row, ",") || (!row.empty() && row[0] != '%');
    if (absl::StartsWith(Trim(row), "{")) {
      return Invalid("instance weights, such as {2}, are not read; remove them");
    }
  }
  row = Trim(row);
  if (count == values.size() && (row.empty() || row[0] == '%')) return absl::OkStatus();
  return Invalid("the header declares ", Count(values.size(), "value"), ", but the row has ",
                 count < values.size() ? absl::StrCat(count) : "more");
}

bool IsSkipped(absl::string_view line) { return line.empty() || line[0] == '%'; }

struct Attributes {
  // Those of the bag, the relational one among them.
  std::vector<std::string> outer;
  Column relational;
  // Those of its instances.
  std::vector<std::string> inner;
  // Those with more than two nominal values, whose order and distances mean nothing.
  std::set<std::string> categorical;
  bool inside = false;
};

absl::Status AddAttribute(absl::string_view declaration, Attributes& attributes) {
  std::string name;
  MILSERVE_RETURN_IF_ERROR(TakeValue(declaration, " \t{", name));
  if (attributes.outer.size() + attributes.inner.size() == kMaxColumns) {
    return Invalid("there are more attributes than the limit of ", kMaxColumns);
  }
  if (absl::StartsWith(declaration, "{") &&
      std::ranges::count(declaration.substr(0, declaration.find('}')), ',') > 1) {
    attributes.categorical.insert(name);
  }
  (attributes.inside ? attributes.inner : attributes.outer).push_back(std::move(name));
  if (!absl::StartsWithIgnoreCase(declaration, "relational")) return absl::OkStatus();
  if (attributes.relational) return Invalid("only one relational attribute can be read");
  attributes.relational = attributes.outer.size() - 1;
  attributes.inside = true;
  return absl::OkStatus();
}

absl::StatusOr<Attributes> ReadAttributes(LineReader& lines) {
  Attributes attributes;
  for (absl::string_view line; lines.Next(line);) {
    line = Trim(line);
    if (IsSkipped(line) || absl::StartsWithIgnoreCase(line, "@relation")) continue;
    absl::Status status;
    if (constexpr absl::string_view kWord = "@attribute"; absl::StartsWithIgnoreCase(line, kWord)) {
      status = AddAttribute(line.substr(kWord.size()), attributes);
    } else if (absl::StartsWithIgnoreCase(line, "@end")) {
      attributes.inside = false;
    } else if (!absl::StartsWithIgnoreCase(line, "@data")) {
      status = Invalid("expected @attribute or @data, not ", Quote(line));
    } else if (attributes.inside) {
      status = Invalid("the relational attribute has no @end");
    } else {
      return attributes;
    }
    MILSERVE_RETURN_IF_ERROR(Within(status, "line ", lines.number()));
  }
  MILSERVE_RETURN_IF_ERROR(lines.status());
  return Invalid("it has no @data line; is the file empty or cut short?");
}

// The table's columns are the outer attributes and then the inner ones.
absl::StatusOr<InstanceTable> MakeTable(const Attributes& attributes, const ReadOptions& options) {
  Header header;
  KnownColumns known;
  for (size_t i = 0; i < attributes.outer.size(); ++i) {
    if (i == attributes.relational) continue;
    const size_t column = header.names.size();
    if (attributes.relational && !known.bag) {
      known.bag = column;
    } else if (attributes.relational || NameKey(attributes.outer[i]) == "class") {
      known.label_candidates.push_back(column);
    }
    header.names.push_back(attributes.outer[i]);
  }
  header.names.insert(header.names.end(), attributes.inner.begin(), attributes.inner.end());
  MILSERVE_ASSIGN_OR_RETURN(ColumnPlan plan, PlanColumns(header, known, options));
  for (const std::string& name : plan.description.feature_names) {
    if (!attributes.categorical.contains(name)) continue;
    return Invalid("the attribute ", Quote(name), " is nominal, so its values are names and not ",
                   "amounts; declare it numeric, or leave it out with --ignore ", Printable(name));
  }
  plan.description.format = "ARFF";
  return InstanceTable(std::move(header), std::move(plan), NumberReader(std::nullopt, '.'));
}

class RowReader {
 public:
  explicit RowReader(const Attributes& attributes)
      : relational_(attributes.relational),
        outer_(attributes.outer.size()),
        inner_(attributes.inner.size()) {}

  absl::Status Read(absl::string_view row, size_t line, InstanceTable& table) {
    MILSERVE_RETURN_IF_ERROR(SplitRow(row, outer_));
    cells_.clear();
    for (size_t i = 0; i < outer_.size(); ++i) {
      if (i != relational_) cells_.emplace_back(outer_[i]);
    }
    if (!relational_) return table.AddInstance(cells_, line);

    const size_t first_inner = cells_.size();
    cells_.resize(first_inner + inner_.size());
    if (Trim(outer_[*relational_]).empty()) return table.AddBag(cells_, line);
    size_t number = 0;
    for (const absl::string_view instance :
         absl::StrSplit(outer_[*relational_], '\n', absl::SkipWhitespace())) {
      MILSERVE_RETURN_IF_ERROR(Within(SplitRow(Trim(instance), inner_), "instance ", ++number));
      std::ranges::copy(inner_, cells_.data() + first_inner);
      MILSERVE_RETURN_IF_ERROR(table.AddInstance(cells_, line));
    }
    return absl::OkStatus();
  }

 private:
  const Column relational_;
  std::vector<std::string> outer_;
  std::vector<std::string> inner_;
  std::vector<absl::string_view> cells_;
};

}  // namespace

absl::StatusOr<Draft> ReadArff(const std::string& path, const ReadOptions& options) {
  MILSERVE_ASSIGN_OR_RETURN(LineReader lines, LineReader::Open(path));
  MILSERVE_ASSIGN_OR_RETURN(const Attributes attributes, ReadAttributes(lines));
  MILSERVE_ASSIGN_OR_RETURN(InstanceTable table, MakeTable(attributes, options));
  RowReader rows(attributes);
  for (absl::string_view line; lines.Next(line);) {
    line = Trim(line);
    if (IsSkipped(line)) continue;
    MILSERVE_RETURN_IF_ERROR(
        Within(rows.Read(line, lines.number(), table), "line ", lines.number()));
  }
  MILSERVE_RETURN_IF_ERROR(lines.status());
  return std::move(table).Finish();
}

}  // namespace milserve::client
