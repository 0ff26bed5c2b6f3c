#include "client/readers/tables/workbook.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <pugixml.hpp>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/readers/io/numbers.h"
#include "client/readers/io/zip_archive.h"
#include "client/readers/limits.h"
#include "client/readers/tables/workbook_dates.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

// Excel's own limits.
constexpr size_t kMaxSheetRows = 1'048'576;
constexpr size_t kMaxSheetColumns = 16'384;

// The name without the prefix that some writers give it.
absl::string_view LocalName(absl::string_view name) { return name.substr(name.find(':') + 1); }

pugi::xml_node ChildNamed(pugi::xml_node node, absl::string_view name) {
  return node.find_child([&](pugi::xml_node child) { return LocalName(child.name()) == name; });
}

// Leaves out phonetic guides.
std::string RichText(pugi::xml_node item) {
  std::string text;
  for (const pugi::xml_node child : item) {
    if (LocalName(child.name()) == "t") text += child.text().get();
    if (LocalName(child.name()) == "r") text += ChildNamed(child, "t").text().get();
  }
  return text;
}

// From 1, for a reference such as AB12; 0 without one.
size_t ColumnOfReference(absl::string_view reference) {
  size_t column = 0;
  for (const char letter : reference.substr(0, 4)) {
    if (!absl::ascii_isupper(letter)) break;
    column = 26 * column + (letter - 'A' + 1);
  }
  return column;
}

size_t RowOfReference(absl::string_view reference) {
  size_t row = 0;
  const size_t digits = std::min(reference.find_first_of("0123456789"), reference.size());
  return absl::SimpleAtoi(reference.substr(digits), &row) ? row : 0;
}

absl::Status SheetTooLarge() {
  return Invalid("it would unpack past the limit of ", kMaxUnpackedBytes, " bytes; save it as CSV");
}

std::string JoinCells(const std::vector<std::string>& cells) {
  return absl::StrJoin(cells, "\t", [](std::string* line, const std::string& text) {
    if (text.empty()) return;
    absl::StrAppend(line, "\"",
                    absl::StrReplaceAll(text, {{"\"", "\"\""}, {"\r", " "}, {"\n", " "}}), "\"");
  });
}

// Gives merged cells their values, row by row. All positions are from 1.
class MergedCells {
 public:
  explicit MergedCells(pugi::xml_node list) {
    for (const pugi::xml_node merge : list) {
      const std::pair<std::string, std::string> corners =
          absl::StrSplit(merge.attribute("ref").value(), ':');
      const Range range = {ColumnOfReference(corners.first), ColumnOfReference(corners.second),
                           RowOfReference(corners.second)};
      if (range.left > 0 && range.left <= range.right && range.right <= kMaxSheetColumns)
        by_top_.emplace(RowOfReference(corners.first), range);
    }
  }

  // Rows come in order.
  void Fill(size_t row, std::vector<std::string>& cells) {
    std::erase_if(open_, [&](const auto& one) { return one.second.bottom < row; });
    const auto [first, last] = by_top_.equal_range(row);
    for (auto next = first; next != last; ++next) {
      Range range = next->second;
      if (range.left > cells.size() || cells[range.left - 1].empty()) continue;
      range.text = cells[range.left - 1];
      // A long text is a remark, and its copies could fill the memory.
      if (!past_header_ || range.text.size() > kMaxTextBytes) range.right = range.left;
      open_[range.left] = std::move(range);
    }
    // Of ranges that overlap, which no spreadsheet writes, the first wins.
    size_t filled = 0;
    for (const auto& [left, range] : open_) {
      cells.resize(std::max(cells.size(), range.right));
      for (filled = std::max(filled, left - 1); filled < range.right; ++filled)
        cells[filled] = range.text;
    }
    past_header_ |= cells.size() - std::ranges::count(cells, "") > 1;
  }

 private:
  struct Range {
    size_t left;
    size_t right;
    size_t bottom;
    std::string text = {};
  };

  std::multimap<size_t, Range> by_top_;
  // By their left column.
  std::map<size_t, Range> open_;
  bool past_header_ = false;
};

class Workbook {
 public:
  explicit Workbook(ZipArchive archive) : archive_(std::move(archive)) {}

  absl::StatusOr<std::vector<Sheet>> Sheets() {
    MILSERVE_RETURN_IF_ERROR(ReadRelations());
    MILSERVE_ASSIGN_OR_RETURN(const pugi::xml_document book, Parse("xl/workbook.xml"));
    from_1904_ = ChildNamed(book.document_element(), "workbookPr").attribute("date1904").as_bool();
    std::vector<Sheet> filled;
    for (const pugi::xml_node sheet : ChildNamed(book.document_element(), "sheets")) {
      if (absl::string_view(sheet.attribute("state").as_string("visible")) != "visible") continue;
      const pugi::xml_attribute id = sheet.find_attribute(
          [](pugi::xml_attribute one) { return LocalName(one.name()) == "id"; });
      const std::string name = sheet.attribute("name").value();
      absl::StatusOr<std::string> lines = SheetText(parts_[id.value()]);
      MILSERVE_RETURN_IF_ERROR(Within(lines.status(), "sheet ", Quote(name)));
      if (!lines->empty()) filled.push_back({name, *std::move(lines)});
    }
    return filled;
  }

 private:
  // pugixml expands no entities of the document's own.
  absl::StatusOr<pugi::xml_document> Parse(const std::string& part) {
    MILSERVE_ASSIGN_OR_RETURN(const std::string xml, archive_.ReadEntry(part, budget_));
    budget_ -= xml.size();
    pugi::xml_document document;
    if (!document.load_buffer(xml.data(), xml.size(),
                              pugi::parse_default | pugi::parse_ws_pcdata_single)) {
      return Invalid(Quote(part), " is damaged; save the workbook again");
    }
    return document;
  }

  absl::Status ReadRelations() {
    MILSERVE_ASSIGN_OR_RETURN(const pugi::xml_document all, Parse("xl/_rels/workbook.xml.rels"));
    for (const pugi::xml_node relation : all.document_element()) {
      const std::string target = relation.attribute("Target").value();
      const std::string part = target.starts_with('/') ? target.substr(1) : "xl/" + target;
      parts_[relation.attribute("Id").value()] = part;
      const std::string type = relation.attribute("Type").value();
      if (type.ends_with("/styles")) MILSERVE_RETURN_IF_ERROR(ReadStyles(part));
      if (!type.ends_with("/sharedStrings")) continue;
      MILSERVE_ASSIGN_OR_RETURN(const pugi::xml_document strings, Parse(part));
      for (const pugi::xml_node item : strings.document_element()) {
        if (LocalName(item.name()) == "si") strings_.push_back(RichText(item));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadStyles(const std::string& part) {
    MILSERVE_ASSIGN_OR_RETURN(const pugi::xml_document all, Parse(part));
    std::map<unsigned, CellStyle> spelled_out;
    for (const pugi::xml_node format : ChildNamed(all.document_element(), "numFmts")) {
      spelled_out[format.attribute("numFmtId").as_uint()] =
          StyleOfFormat(format.attribute("formatCode").value());
    }
    for (const pugi::xml_node style : ChildNamed(all.document_element(), "cellXfs")) {
      const unsigned id = style.attribute("numFmtId").as_uint();
      styles_.push_back(spelled_out.contains(id) ? spelled_out[id] : StyleOfFormat(id));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> CellText(pugi::xml_node cell) const {
    const absl::string_view type = cell.attribute("t").value();
    if (type == "inlineStr") return RichText(ChildNamed(cell, "is"));
    std::string value = ChildNamed(cell, "v").text().get();
    if (value.empty() && type != "str" && !ChildNamed(cell, "f").empty()) {
      return Invalid("its formula was never calculated; save the workbook from a spreadsheet");
    }
    const size_t style = cell.attribute("s").as_uint();
    if ((type.empty() || type == "n") && style < styles_.size() &&
        styles_[style] != CellStyle::kNumber)
      return DateText(ParseDouble(value).value_or(NAN), styles_[style], from_1904_).value_or(value);
    if (value.empty() || (type != "b" && type != "s")) return value;
    if (type == "b") return value == "0" ? "FALSE" : "TRUE";
    size_t index = 0;
    if (absl::SimpleAtoi(value, &index) && index < strings_.size()) return strings_[index];
    return Invalid("its text is missing; save the workbook again");
  }

  // Without blank cells at its end.
  absl::StatusOr<std::vector<std::string>> ReadRow(pugi::xml_node row) const {
    std::vector<std::string> cells;
    size_t column = 0;
    size_t bytes = 0;
    for (const pugi::xml_node cell : row) {
      if (LocalName(cell.name()) != "c") continue;
      const absl::string_view reference = cell.attribute("r").value();
      const size_t next = reference.empty() ? column + 1 : ColumnOfReference(reference);
      if (next <= column || next > kMaxSheetColumns) return Invalid("its cells are out of order");
      column = next;
      const absl::StatusOr<std::string> text = CellText(cell);
      MILSERVE_RETURN_IF_ERROR(Within(text.status(), "cell ", Printable(reference)));
      if (text->empty()) continue;
      bytes += text->size();
      if (bytes > kMaxUnpackedBytes) return SheetTooLarge();
      cells.resize(column);
      cells.back() = *text;
    }
    return cells;
  }

  absl::StatusOr<std::string> SheetText(const std::string& part) {
    MILSERVE_ASSIGN_OR_RETURN(const pugi::xml_document sheet, Parse(part));
    struct Line {
      std::string text;
      size_t width = 1;
    };
    std::vector<Line> lines;
    MergedCells merged(ChildNamed(sheet.document_element(), "mergeCells"));
    size_t bytes = 0;
    size_t width = 1;
    for (const pugi::xml_node row : ChildNamed(sheet.document_element(), "sheetData")) {
      const size_t number = row.attribute("r").as_ullong(lines.size() + 1);
      if (number <= lines.size() || number > kMaxSheetRows) {
        return Invalid("its rows are out of order");
      }
      lines.resize(number);
      MILSERVE_ASSIGN_OR_RETURN(std::vector<std::string> cells, ReadRow(row));
      merged.Fill(number, cells);
      lines.back() = {JoinCells(cells), std::max<size_t>(cells.size(), 1)};
      bytes += lines.back().text.size();
      width = std::max(width, lines.back().width);
      if (bytes + width * lines.size() > text_budget_) return SheetTooLarge();
    }
    std::string text;
    if (bytes == 0) return text;
    for (const Line& line : lines) text.append(line.text).append(width - line.width, '\t') += '\n';
    text_budget_ -= std::min(text.size(), text_budget_);
    return text;
  }

  const ZipArchive archive_;
  // The bytes that may still be unpacked, and those of text that may still be made of them.
  size_t budget_ = kMaxUnpackedBytes;
  size_t text_budget_ = kMaxUnpackedBytes;
  // The archive's entry for each relation's id.
  std::map<std::string, std::string> parts_;
  std::vector<std::string> strings_;
  std::vector<CellStyle> styles_;
  bool from_1904_ = false;
};

}  // namespace

absl::StatusOr<std::vector<Sheet>> ReadSheets(const std::string& path) {
  MILSERVE_ASSIGN_OR_RETURN(ZipArchive archive, ZipArchive::Open(path));
  return Workbook(std::move(archive)).Sheets();
}

}  // namespace milserve::client
