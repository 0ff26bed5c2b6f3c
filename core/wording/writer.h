// Puts a document together.
#ifndef MILSERVE_CORE_WORDING_WRITER_H_
#define MILSERVE_CORE_WORDING_WRITER_H_

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/figures/kinds.h"
#include "core/figures/notation.h"
#include "core/wording/describe.h"

namespace milserve::wording {

inline constexpr v1::Reach kEverywhere = v1::REACH_EVERYWHERE;
inline constexpr v1::Reach kDetails = v1::REACH_DETAILS;
inline constexpr v1::Reach kPages = v1::REACH_PAGES;
inline constexpr v1::Reach kTerminal = v1::REACH_TERMINAL;

// `width` is that of its column, also where the value is undefined and `numbers` is empty.
struct Cell {
  std::string text;
  uint32_t width = 0;
  std::vector<double> numbers = {};
};

using Notation = std::string (*)(double);

Cell Number(double value, Notation notation = Fixed);
Cell Whole(uint64_t count);
// Of two ends, or of none.
Cell Range(std::span<const double> ends, Notation notation);
// `figure` may be null.
Cell ValueOf(const FigureKind& kind, const v1::Figure* figure);
Cell RangeOf(const FigureKind& kind, const v1::Figure* figure);
Cell PValueOf(const v1::Figure* figure);

// Adds parts to one section. Cheap to copy.
class Writer {
 public:
  // Each row names its own cells, and the first gives the columns.
  class Table {
   public:
    Table(v1::Table& table, Lettering lettering) : table_(&table), lettering_(lettering) {}

    Table& Row();
    Table& Add(const std::string& column, const Cell& cell);
    // Under a name that is the user's.
    Table& AddAsNamed(const std::string& column, const Cell& cell);
    Table& AddFigure(const std::string& column, const FigureKind& kind, const v1::Figure* figure);

   private:
    v1::Table* table_;
    Lettering lettering_;
  };

  // Those without a text are left out.
  using Facts = std::vector<std::pair<std::string, std::string>>;

  // Starts a section of `document`.
  Writer(v1::Document& document, Lettering lettering);

  Writer Section(const std::string& title) const;
  // A further option of `choice`, which is a part of this document.
  Writer Option(v1::Choice& choice, const std::string& title) const;

  // One of our own names, in the document's lettering.
  std::string Name(const std::string& name) const;

  v1::Part& Add(v1::Reach reach, const std::string& id = "") const;
  void AddFacts(v1::Reach reach, const std::string& id, const Facts& facts) const;
  Table AddTable(v1::Reach reach, const std::string& id, const std::string& title,
                 int brief_rows = 0) const;
  // For the pages only.
  v1::Chart& AddChart(const std::string& id, const std::string& title, const std::string& item_name,
                      const std::string& value_name) const;
  v1::Choice& AddChoice(v1::Reach reach, const std::string& id, const std::string& label) const;

 private:
  v1::Document* document_;
  v1::Section* section_;
  Lettering lettering_;
};

// Unless `figure` is null.
void AddItem(v1::Chart& chart, const std::string& name, const FigureKind& kind,
             const v1::Figure* figure, v1::Chart::Tone tone = v1::Chart::TONE_PLAIN);
void AddItem(v1::Chart& chart, const std::string& name, double value, std::span<const double> ends,
             Notation notation, v1::Chart::Tone tone = v1::Chart::TONE_PLAIN);
void AddKey(v1::Chart& chart, const std::string& name,
            v1::Chart::Tone tone = v1::Chart::TONE_PLAIN);
// With a line at chance.
void ShowChance(v1::Chart& chart, const TaskKind& task);

}  // namespace milserve::wording

#endif  // MILSERVE_CORE_WORDING_WRITER_H_
