#include "client/cli/print/document.h"

#include <array>
#include <utility>

namespace milserve::client {
namespace {

// Neighbouring sentences form one block, and so do facts. A blank line divides blocks.
class DocumentPrinter {
 public:
  DocumentPrinter(bool details, std::vector<Row> facts)
      : details_(details), facts_(std::move(facts)) {}

  void Add(const v1::Section& section) {
    for (const v1::Part& part : section.parts()) {
      const bool hidden = part.reach() == v1::REACH_DETAILS && !details_;
      shortened_ |= hidden;
      if (!hidden && part.reach() != v1::REACH_PAGES) Add(part);
    }
  }

  void Finish() {
    if (shortened_) {
      Say("There is more with --details.");
    } else {
      FlushFacts();
    }
  }

 private:
  void Add(const v1::Part& part) {
    for (const v1::Facts::Fact& fact : part.facts().facts())
      facts_.push_back({fact.name(), fact.text()});
    for (const v1::Section& option : part.choice().options()) Add(option);
    for (const std::string* text : {&part.verdict(), &part.paragraph(), &part.note()}) {
      if (!text->empty()) Say(*text);
    }
    if (part.has_warning()) Warn(std::array{part.warning()});
    if (!part.table().rows().empty()) Add(part.table());
  }

  void Add(const v1::Table& table) {
    FlushFacts();
    std::vector<Row> rows(1);
    for (const v1::Table::Column& column : table.columns()) rows[0].push_back(column.name());
    for (const v1::Table::Row& row : table.rows()) {
      if (!details_ && table.brief_rows() > 0 && rows.size() > table.brief_rows()) {
        shortened_ = true;
        break;
      }
      rows.emplace_back();
      for (const v1::Table::Cell& cell : row.cells())
        rows.back().push_back(cell.text().empty() ? "-" : cell.text());
    }
    PrintBlock(rows);
  }

  void Say(const std::string& text) {
    FlushFacts();
    if (last_ == kRows) Print("");
    Print(text);
    last_ = kSentence;
  }

  void FlushFacts() {
    if (!facts_.empty()) PrintBlock(std::exchange(facts_, {}));
  }

  void PrintBlock(const std::vector<Row>& rows) {
    if (last_ != kNothing) Print("");
    PrintTable(rows);
    last_ = kRows;
  }

  const bool details_;
  std::vector<Row> facts_;
  enum { kNothing, kSentence, kRows } last_ = kNothing;
  bool shortened_ = false;
};

}  // namespace

void PrintDocument(const v1::Document& document, bool details, std::vector<Row> facts) {
  DocumentPrinter printer(details, std::move(facts));
  for (const v1::Section& section : document.sections()) printer.Add(section);
  printer.Finish();
}

}  // namespace milserve::client
