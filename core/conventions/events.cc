#include "core/conventions/events.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/words.h"

namespace milserve {
namespace {

// What a column's name says that 1 stands for.
enum class OneMeans { kUnstated, kEvent, kNoEvent, kEither };

OneMeans MeaningOfName(absl::string_view column) {
  const std::string name = LettersOf(column);
  const std::vector<std::string> words = WordsOf(column);
  const bool negated = name.ends_with("free") || absl::StrContains(name, "uncens") ||
                       absl::StrContains(name, "noevent") ||
                       (words.size() > 1 && words[0] != "free" && Holds(kNegations, words[0]));
  if (HasPartIn(kCensoringParts, name)) return negated ? OneMeans::kEvent : OneMeans::kNoEvent;
  if (absl::StrContains(name, "uncens")) return OneMeans::kEvent;
  const auto two_faced = [](const std::string& word) { return Holds(kTwoFacedEndings, word); };
  if (HasEndingIn(kTwoFacedEndings, name) || std::ranges::any_of(words, two_faced))
    return OneMeans::kEither;
  if (negated) return OneMeans::kNoEvent;
  return HasPartIn(kEventParts, name) ? OneMeans::kEvent : OneMeans::kUnstated;
}

absl::Status CheckStatusName(const StatusColumn& column) {
  const OneMeans means = MeaningOfName(column.name);
  if (means == OneMeans::kEither) {
    return Invalid("the name ", Quote(column.name), " does not say what 1 means: in R's data sets ",
                   "it is an event, and in others it is censored. Look it up, and add ",
                   "--event-value 1 if 1 is an event, or --event-value 0 if 0 is");
  }
  if (means == OneMeans::kNoEvent && !column.censored) {
    return Invalid(Quote(column.name), " is given as the events, but its name says that 1 is ",
                   "censored. If so, give it as --censored-column; if 1 really is an event, add ",
                   "--event-value 1");
  }
  if (means == OneMeans::kEvent && column.censored) {
    return Invalid(Quote(column.name), " is given as the censoring, but its name says that 1 is ",
                   "an event. If so, give it as --event-column; if 0 really is an event, add ",
                   "--event-value 0");
  }
  return absl::OkStatus();
}

std::optional<bool> EventByWord(absl::string_view cell) {
  // "dead?" is no death.
  if (absl::StrContains(cell, '?')) return std::nullopt;
  const std::string word = LettersOf(cell);
  if (Holds(kEventCells, word)) return true;
  return Holds(kNoEventCells, word) ? std::optional(false) : std::nullopt;
}

// The column that a meaning names, read by its first cell alone, with all its cells.
std::optional<std::pair<StatusColumn, std::vector<std::string>>> SplitMeaning(
    absl::string_view event_meaning) {
  const size_t equals = event_meaning.rfind(" = ");
  if (equals == absl::string_view::npos) return std::nullopt;
  std::vector<std::string> cells = absl::StrSplit(event_meaning.substr(equals + 3), " or ");
  StatusColumn column{std::string(event_meaning.substr(0, equals))};
  column.censored = !ParseFlag(cells.front()).value_or(!NamesCensoring(column.name));
  return std::pair(std::move(column), std::move(cells));
}

std::string EndpointOf(const std::string& column) {
  std::vector<std::string> parts = absl::StrSplit(TextKey(column), absl::ByAnyChar("_ .-()"));
  std::erase_if(parts, [](const std::string& part) { return Holds(kEndpointFillers, part); });
  return absl::StrJoin(parts, "");
}

}  // namespace

bool NamesCensoring(absl::string_view column) {
  return MeaningOfName(column) == OneMeans::kNoEvent;
}

absl::Status CheckStatus(const StatusColumn& column, std::span<const std::string> cells) {
  std::set<std::string> keys;
  for (const std::string& cell : cells) {
    if (!MeansMissing(cell)) keys.insert(ValueKey(cell));
  }
  if (!column.event_value.empty()) {
    const auto is_event = [&](const std::string& key) { return IsEvent(key, column) == true; };
    if (std::ranges::any_of(keys, is_event)) return absl::OkStatus();
    return Invalid("no cell of ", Quote(column.name), " is ", QuotedList(column.event_value),
                   "; it has ", QuotedList(std::vector(keys.begin(), keys.end()), 5),
                   ". Name the one that is an event with --event-value");
  }
  if (keys == std::set<std::string>{"1", "2"}) {
    return Invalid("column ", Quote(column.name), " has 1 and 2. R's survival package means 2 for ",
                   "the event and 1 for censored; if that holds here, add --event-value 2");
  }
  const auto is_flag = [](const std::string& key) { return ParseFlag(key).has_value(); };
  return std::ranges::any_of(keys, is_flag) ? CheckStatusName(column) : absl::OkStatus();
}

std::optional<bool> IsEvent(absl::string_view cell, const StatusColumn& column) {
  const std::optional<bool> flag = ParseFlag(cell);
  if (!column.event_value.empty()) {
    for (const std::string& value : column.event_value) {
      if (ValueKey(value) == ValueKey(cell) || (flag && flag == ParseFlag(value))) return true;
    }
    // Another word for an event, or a code for unknown, is not to be censored unasked.
    const bool doubtful = EventByWord(cell) == true || Holds(kMissingCodes, ValueKey(cell));
    const bool two_sided = std::ranges::count(column.event_value, 1.0, NumberOf) > 0;
    if (doubtful && !(two_sided && NumberOf(cell) == -1.0)) return std::nullopt;
    return false;
  }
  if (flag) return *flag != column.censored;
  const size_t colon = cell.find(':');
  if (colon == absl::string_view::npos) return EventByWord(cell);
  // As in 1:DECEASED, whose two halves must agree.
  const std::optional<bool> word = EventByWord(cell.substr(colon + 1));
  return word == ParseFlag(cell.substr(0, colon)) ? word : std::nullopt;
}

std::string EventMeaning(const StatusColumn& column, std::span<const std::string> cells) {
  constexpr size_t kMostSpellings = 5;
  std::vector<std::string> events;
  for (const std::string& cell : std::set(cells.begin(), cells.end())) {
    if (!MeansMissing(cell) && IsEvent(cell, column) == true)
      events.push_back(NumberOf(cell) ? ValueKey(cell) : cell);
  }
  events = UnifySpellings(events);
  std::ranges::sort(events);
  events.erase(std::unique(events.begin(), events.end()), events.end());
  events.resize(std::clamp<size_t>(events.size(), 1, kMostSpellings), column.censored ? "0" : "1");
  return absl::StrCat(column.name, " = ", absl::StrJoin(events, " or "));
}

std::optional<StatusColumn> StatusColumnOf(absl::string_view event_meaning) {
  auto parts = SplitMeaning(event_meaning);
  if (!parts) return std::nullopt;
  auto& [column, cells] = *parts;
  const auto is_plain = [&parts](const std::string& cell) {
    return IsEvent(cell, parts->first) == true;
  };
  if (!std::ranges::all_of(cells, is_plain) || !CheckStatus(column, cells).ok())
    column.event_value = cells;
  return column;
}

absl::Status CheckEventMeaning(absl::string_view event_meaning) {
  const auto parts = SplitMeaning(event_meaning);
  if (!parts || !ParseFlag(parts->second.front()) ||
      MeaningOfName(parts->first.name) == OneMeans::kEither) {
    return absl::OkStatus();
  }
  return CheckStatusName(parts->first);
}

bool OfTwoEndpoints(std::span<const std::string> names, size_t time, size_t status) {
  const std::string of_time = EndpointOf(names[time]);
  const std::string of_status = EndpointOf(names[status]);
  if (of_time.empty() || of_status.empty() || of_time == of_status) return false;
  return (Holds(kEndpoints, of_time) && Holds(kEndpoints, of_status)) ||
         std::ranges::count(names, of_status, EndpointOf) > 1;
}

std::vector<size_t> WithOtherTime(std::span<const std::string> names, size_t time) {
  const bool of_dead = HasEndingIn(kDeathTimes, LettersOf(names[time]));
  if (!of_dead && !HasEndingIn(kFollowUpTimes, LettersOf(names[time]))) return {time};
  for (size_t other = 0; other < names.size(); ++other) {
    if (!HasEndingIn(of_dead ? kFollowUpTimes : kDeathTimes, LettersOf(names[other]))) continue;
    return of_dead ? std::vector{time, other} : std::vector{other, time};
  }
  return {time};
}

}  // namespace milserve
