#include "client/readers/tables/workbook.h"

#include <algorithm>
#include <map>
#include <pugixml.hpp>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "client/cpp/text.h"
#include "client/readers/io/zip_archive.h"
#include "client/readers/limits.h"
#include "core/base/status.h"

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

absl::Status SheetTooLarge() {
  return Invalid("it would unpack past the limit of ", kMaxUnpackedBytes, " bytes; save it as CSV");
}

class Workbook {
 public:
  explicit Workbook(ZipArchive archive) : archive_(std::move(archive)) {}

  absl::StatusOr<std::string> OnlySheet() {
    MILSERVE_RETURN_IF_ERROR(ReadRelations());
    MILSERVE_ASSIGN_OR_RETURN(const pugi::xml_document book, Parse("xl/workbook.xml"));
    std::string text;
    std::vector<std::string> filled;
    for (const pugi::xml_node sheet : ChildNamed(book.document_element(), "sheets")) {
      if (absl::string_view(sheet.attribute("state").as_string("visible")) != "visible") continue;
      const pugi::xml_attribute id = sheet.find_attribute(
          [](pugi::xml_attribute one) { return LocalName(one.name()) == "id"; });
      const std::string name = sheet.attribute("name").value();
      absl::StatusOr<std::string> lines = SheetText(parts_[id.value()]);
      MILSERVE_RETURN_IF_ERROR(Within(lines.status(), "sheet ", Quote(name)));
      if (lines->empty()) continue;
      text = *std::move(lines);
      filled.push_back(name);
    }
    if (filled.size() <= 1) return text;
    return Invalid("which sheet is the table? The workbook has ", QuotedList(filled),
                   "; hide the others, or save that one as \"CSV UTF-8\"");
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
      if (!std::string(relation.attribute("Type").value()).ends_with("/sharedStrings")) continue;
      MILSERVE_ASSIGN_OR_RETURN(const pugi::xml_document strings, Parse(part));
      for (const pugi::xml_node item : strings.document_element()) {
        if (LocalName(item.name()) == "si") strings_.push_back(RichText(item));
      }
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
    if (value.empty() || (type != "b" && type != "s")) return value;
    if (type == "b") return value == "0" ? "FALSE" : "TRUE";
    size_t index = 0;
    if (absl::SimpleAtoi(value, &index) && index < strings_.size()) return strings_[index];
    return Invalid("its text is missing; save the workbook again");
  }

  // Returns the number of cells in `line`, which has no blank ones at its end.
  absl::StatusOr<size_t> AppendRow(pugi::xml_node row, std::string& line) const {
    size_t column = 0;
    size_t width = 1;
    for (const pugi::xml_node cell : row) {
      if (LocalName(cell.name()) != "c") continue;
      const absl::string_view reference = cell.attribute("r").value();
      const size_t next = reference.empty() ? column + 1 : ColumnOfReference(reference);
      if (next <= column || next > kMaxSheetColumns) return Invalid("its cells are out of order");
      column = next;
      const absl::StatusOr<std::string> text = CellText(cell);
      MILSERVE_RETURN_IF_ERROR(Within(text.status(), "cell ", Printable(reference)));
      if (text->empty()) continue;
      line.append(column - std::exchange(width, column), '\t');
      absl::StrAppend(&line, "\"",
                      absl::StrReplaceAll(*text, {{"\"", "\"\""}, {"\r", " "}, {"\n", " "}}), "\"");
      if (line.size() > kMaxUnpackedBytes) return SheetTooLarge();
    }
    return width;
  }

  absl::StatusOr<std::string> SheetText(const std::string& part) {
    MILSERVE_ASSIGN_OR_RETURN(const pugi::xml_document sheet, Parse(part));
    struct Line {
      std::string text;
      size_t width = 1;
    };
    std::vector<Line> lines;
    size_t bytes = 0;
    size_t width = 1;
    for (const pugi::xml_node row : ChildNamed(sheet.document_element(), "sheetData")) {
      const size_t number = row.attribute("r").as_ullong(lines.size() + 1);
      if (number <= lines.size() || number > kMaxSheetRows) {
        return Invalid("its rows are out of order");
      }
      lines.resize(number);
      MILSERVE_ASSIGN_OR_RETURN(lines.back().width, AppendRow(row, lines.back().text));
      bytes += lines.back().text.size();
      width = std::max(width, lines.back().width);
      if (bytes + width * lines.size() > kMaxUnpackedBytes) return SheetTooLarge();
    }
    std::string text;
    if (bytes == 0) return text;
    for (const Line& line : lines) text.append(line.text).append(width - line.width, '\t') += '\n';
    return text;
  }

  const ZipArchive archive_;
  // The bytes that may still be unpacked.
  size_t budget_ = kMaxUnpackedBytes;
  // The archive's entry for each relation's id.
  std::map<std::string, std::string> parts_;
  std::vector<std::string> strings_;
};

}  // namespace

absl::StatusOr<std::string> WorkbookText(const std::string& path) {
  MILSERVE_ASSIGN_OR_RETURN(ZipArchive archive, ZipArchive::Open(path));
  return Workbook(std::move(archive)).OnlySheet();
}

}  // namespace milserve::client
