#include "core/wording/writer.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/numbers.h"

namespace milserve::wording {
namespace {

std::string Lettered(std::string name, Lettering lettering) {
  if (lettering == Lettering::kCapitals && !name.empty() && name != "p")
    name[0] = absl::ascii_toupper(name[0]);
  return name;
}

}  // namespace

Cell Number(double value, Notation notation) { return {notation(value), 1, {value}}; }

Cell Whole(uint64_t count) { return {absl::StrCat(count), 1, {static_cast<double>(count)}}; }

Cell Range(std::span<const double> ends, Notation notation) {
  if (ends.size() != 2) return {"", 2};
  return {absl::StrCat(notation(ends[0]), " to ", notation(ends[1])), 2, {ends[0], ends[1]}};
}

Cell ValueOf(const FigureKind& kind, const v1::Figure* figure) {
  return figure == nullptr ? Cell{"", 1} : Cell{kind.Text(figure->value()), 1, {figure->value()}};
}

Cell RangeOf(const FigureKind& kind, const v1::Figure* figure) {
  if (figure == nullptr || !figure->has_low()) return {"", 2};
  return {kind.IntervalText(*figure), 2, {figure->low(), figure->high()}};
}

Cell PValueOf(const v1::Figure* figure) {
  return figure != nullptr && figure->has_p_value() ? Number(figure->p_value(), PValue)
                                                    : Cell{"", 1};
}

Writer::Table& Writer::Table::Row() {
  table_->add_rows();
  return *this;
}

Writer::Table& Writer::Table::Add(const std::string& column, const Cell& cell) {
  return AddAsNamed(Lettered(column, lettering_), cell);
}

Writer::Table& Writer::Table::AddAsNamed(const std::string& column, const Cell& cell) {
  if (table_->rows_size() == 1) {
    v1::Table::Column& added = *table_->add_columns();
    added.set_name(column);
    added.set_numbers(cell.width);
  }
  v1::Table::Cell& out = *table_->mutable_rows()->rbegin()->add_cells();
  out.set_text(cell.text);
  Append(cell.numbers, out.mutable_numbers());
  return *this;
}

Writer::Table& Writer::Table::AddFigure(const std::string& column, const FigureKind& kind,
                                        const v1::Figure* figure) {
  return Add(column, ValueOf(kind, figure)).Add("95% interval", RangeOf(kind, figure));
}

Writer::Writer(v1::Document& document, Lettering lettering)
    : document_(&document), section_(document.add_sections()), lettering_(lettering) {}

Writer Writer::Section(const std::string& title) const {
  Writer next(*document_, lettering_);
  next.section_->set_title(title);
  return next;
}

Writer Writer::Option(v1::Choice& choice, const std::string& title) const {
  Writer next = *this;
  next.section_ = choice.add_options();
  next.section_->set_title(title);
  return next;
}

std::string Writer::Name(const std::string& name) const { return Lettered(name, lettering_); }

v1::Part& Writer::Add(v1::Reach reach, const std::string& id) const {
  v1::Part& part = *section_->add_parts();
  part.set_reach(reach);
  part.set_id(id);
  return part;
}

void Writer::AddFacts(v1::Reach reach, const std::string& id, const Facts& facts) const {
  v1::Facts& out = *Add(reach, id).mutable_facts();
  for (const auto& [name, text] : facts) {
    if (text.empty()) continue;
    v1::Facts::Fact& fact = *out.add_facts();
    fact.set_name(Name(name));
    fact.set_text(text);
  }
}

Writer::Table Writer::AddTable(v1::Reach reach, const std::string& id, const std::string& title,
                               int brief_rows) const {
  v1::Table& table = *Add(reach, id).mutable_table();
  table.set_title(title);
  table.set_brief_rows(brief_rows);
  return {table, lettering_};
}

v1::Chart& Writer::AddChart(const std::string& id, const std::string& title,
                            const std::string& item_name, const std::string& value_name) const {
  v1::Chart& chart = *Add(kPages, id).mutable_chart();
  chart.set_title(title);
  chart.set_item_name(item_name);
  chart.set_value_name(value_name);
  return chart;
}

v1::Choice& Writer::AddChoice(v1::Reach reach, const std::string& id,
                              const std::string& label) const {
  v1::Choice& choice = *Add(reach, id).mutable_choice();
  choice.set_label(label);
  return choice;
}

void AddItem(v1::Chart& chart, const std::string& name, const FigureKind& kind,
             const v1::Figure* figure, v1::Chart::Tone tone) {
  if (figure == nullptr) return;
  AddItem(chart, name, figure->value(), RangeOf(kind, figure).numbers, Fixed, tone);
  chart.mutable_items()->rbegin()->set_text(kind.FullText(*figure));
}

void AddItem(v1::Chart& chart, const std::string& name, double value, std::span<const double> ends,
             Notation notation, v1::Chart::Tone tone) {
  v1::Chart::Item& item = *chart.add_items();
  item.set_name(name);
  item.set_value(value);
  Append(ends, item.mutable_interval());
  item.set_text(notation(value) + (ends.empty() ? "" : " (" + Range(ends, notation).text + ")"));
  item.set_tone(tone);
}

void AddKey(v1::Chart& chart, const std::string& name, v1::Chart::Tone tone) {
  v1::Chart::Key& key = *chart.add_legend();
  key.set_name(name);
  key.set_tone(tone);
}

void ShowChance(v1::Chart& chart, const TaskKind& task) {
  chart.set_reference(task.chance);
  chart.set_reference_name("chance");
  chart.set_reach(1);
}

}  // namespace milserve::wording
