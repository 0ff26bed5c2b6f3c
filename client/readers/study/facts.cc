#include "client/readers/study/facts.h"

#include <utility>

#include "client/readers/study/draft.h"
#include "core/bags/limits.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {

const std::string& Fact::Of(size_t bag) const {
  static const auto& blank = *new std::string;
  return bag < values.size() ? values[bag] : blank;
}

absl::Status Fact::Set(size_t position, const std::string& bag_id, absl::string_view value) {
  if (position >= values.size()) values.resize(position + 1);
  return SetOnce(bag_id, noun, value, values[position]);
}

Facts::Facts(const Header& header, const OutcomeColumns& columns)
    : task(columns.task), censored(columns.censored), event_value(columns.event_value) {
  const auto fact = [&](Column column) {
    return Fact{header.Name(column), Quote(header.Name(column)) + " value"};
  };
  for (const size_t column : columns.outcome) {
    outcome.push_back(TaskOf(task).one_class() ? Fact{header.Name(column)} : fact(column));
  }
  for (const Column column : columns.covariates) covariates.push_back(fact(column));
  for (const Column column : columns.strata) strata.push_back(fact(column));
  for (const size_t column : columns.sites) sites.push_back(fact(column));
}

absl::Status Facts::AddRow(const OutcomeColumns& columns, size_t position,
                           const std::string& bag_id, Cells cells,
                           absl::FunctionRef<absl::StatusOr<std::string>(size_t)> plain) {
  const auto add = [&](Fact& fact, Column column, bool is_text) {
    if (!column || cells[*column] == fact.Of(position)) return absl::OkStatus();
    if (is_text) return fact.Set(position, bag_id, cells[*column]);
    const absl::StatusOr<std::string> text = plain(*column);
    return text.ok() ? fact.Set(position, bag_id, *text)
                     : Within(text.status(), "column ", Quote(fact.name));
  };
  for (size_t i = 0; i < outcome.size(); ++i) {
    MILSERVE_RETURN_IF_ERROR(add(outcome[i], columns.outcome[i], TaskOf(task).one_class()));
  }
  for (size_t i = 0; i < covariates.size(); ++i) {
    MILSERVE_RETURN_IF_ERROR(add(covariates[i], columns.covariates[i], /*is_text=*/false));
  }
  for (size_t i = 0; i < strata.size(); ++i) {
    MILSERVE_RETURN_IF_ERROR(add(strata[i], columns.strata[i], /*is_text=*/true));
  }
  for (size_t i = 0; i < sites.size(); ++i) {
    if (position >= sites[i].values.size()) sites[i].values.resize(position + 1);
    MergeSite(cells[columns.sites[i]], sites[i].values[position]);
  }
  return absl::OkStatus();
}

void Facts::MoveSitesTo(std::vector<Bag>& bags) {
  for (const Fact& site : std::exchange(sites, {})) {
    for (size_t i = 0; i < bags.size(); ++i) {
      if (!site.Of(i).empty()) bags[i].sites[site.name] = site.Of(i);
    }
  }
}

void MergeSite(absl::string_view value, std::string& held) {
  constexpr absl::string_view kSeveral = "NA";
  if (value.empty() || value == held || held == kSeveral) return;
  const bool usable = value.size() <= kMaxTextBytes && IsUtf8(value);
  held =
      std::string(usable && (held.empty() || ValueKey(value) == ValueKey(held)) ? value : kSeveral);
}

}  // namespace milserve::client
