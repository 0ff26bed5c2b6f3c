#include "client/readers/study/events.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cpp/text.h"
#include "client/readers/io/numbers.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

using Words = std::span<const char* const>;

// Without case, spaces and punctuation. The long ones are cBioPortal's.
constexpr std::array kEventWords = {
    "dead",       "deceased",   "died",        "death",        "event",
    "relapse",    "relapsed",   "recurred",    "recurrence",   "recurredprogressed",
    "uncensored", "progressed", "progression", "deadwithtumor"};
constexpr std::array kNoEventWords = {"alive",     "living",       "censored",
                                      "noevent",   "eventfree",    "diseasefree",
                                      "norelapse", "norecurrence", "aliveordeadtumorfree"};

constexpr std::array kCensoringParts = {"censor",  "cnsr",     "alive",   "living",
                                        "noevent", "survived", "survivor"};
constexpr std::array kEventParts = {"event",    "status",  "death",  "dead",     "died",
                                    "deceased", "relapse", "recurr", "progress", "uncensor"};

constexpr std::array kEndpoints = {"os", "dss", "dfi", "dfs", "pfi", "pfs", "rfs", "efs"};
// Parts of a name that tell no endpoint from another.
constexpr std::array kCommonParts = {"survival", "time",     "days",   "months",
                                     "years",    "event",    "status", "censorship",
                                     "censor",   "censored", "vital",  "censoring"};

std::string Letters(absl::string_view text) {
  std::string key = TextKey(text);
  std::erase_if(key, [](char c) { return absl::ascii_ispunct(c) || c == ' '; });
  return key;
}

bool IsAmong(absl::string_view word, Words words) {
  return std::ranges::find(words, word) != words.end();
}

bool HasPart(const std::string& name, Words parts) {
  return std::ranges::any_of(parts, [&](const char* one) { return absl::StrContains(name, one); });
}

std::optional<bool> EventByWord(absl::string_view cell) {
  // "dead?" is no death.
  if (absl::StrContains(cell, '?')) return std::nullopt;
  const std::string word = Letters(cell);
  if (IsAmong(word, kEventWords)) return true;
  return IsAmong(word, kNoEventWords) ? std::optional(false) : std::nullopt;
}

std::string EndpointOf(const std::string& column) {
  std::vector<std::string> parts = absl::StrSplit(TextKey(column), absl::ByAnyChar("_ .-()"));
  std::erase_if(parts, [](const std::string& part) { return IsAmong(part, kCommonParts); });
  return absl::StrJoin(parts, "");
}

}  // namespace

bool NamesCensoring(absl::string_view column) {
  const std::string name = Letters(column);
  return (HasPart(name, kCensoringParts) || absl::EndsWith(name, "cens") ||
          absl::EndsWith(name, "free")) &&
         !absl::StrContains(name, "uncens");
}

absl::Status CheckStatusName(const StatusColumn& column) {
  const bool censoring = NamesCensoring(column.name);
  if (censoring && !column.censored) {
    return Invalid("--event-column takes 1 for an event, but the name ", Quote(column.name),
                   " says that 1 is censored. Give it as --censored-column; if 1 really is an ",
                   "event, rename the column");
  }
  if (!censoring && column.censored && HasPart(Letters(column.name), kEventParts)) {
    return Invalid("--censored-column takes 1 for no event, but the name ", Quote(column.name),
                   " says that 1 is an event. Give it as --event-column; if 1 really is ",
                   "censored, rename the column to \"censored\"");
  }
  return absl::OkStatus();
}

std::optional<bool> IsEvent(absl::string_view cell, const StatusColumn& column) {
  if (const std::optional<bool> flag = ParseFlag(cell)) return *flag != column.censored;
  const size_t colon = cell.find(':');
  if (colon == absl::string_view::npos) return EventByWord(cell);
  // As in 1:DECEASED, whose two halves must agree.
  const std::optional<bool> word = EventByWord(cell.substr(colon + 1));
  return word == ParseFlag(Trim(cell.substr(0, colon))) ? word : std::nullopt;
}

std::string EventMeaning(const StatusColumn& column, const std::set<std::string>& cells) {
  constexpr size_t kMostSpellings = 5;
  std::vector<std::string> spellings = UnifySpellings(std::vector(cells.begin(), cells.end()));
  std::ranges::sort(spellings);
  spellings.erase(std::unique(spellings.begin(), spellings.end()), spellings.end());
  spellings.resize(std::clamp<size_t>(spellings.size(), 1, kMostSpellings),
                   column.censored ? "0" : "1");
  return absl::StrCat(column.name, " = ", absl::StrJoin(spellings, " or "));
}

std::optional<StatusColumn> StatusColumnOf(absl::string_view event_meaning) {
  const size_t equals = event_meaning.rfind(" = ");
  if (equals == absl::string_view::npos) return std::nullopt;
  StatusColumn column{std::string(event_meaning.substr(0, equals))};
  const absl::string_view cells = event_meaning.substr(equals + 3);
  const absl::string_view first = cells.substr(0, cells.find(" or "));
  column.censored = NamesCensoring(column.name) || ParseFlag(first) == false;
  return IsEvent(first, column) == true ? std::optional(column) : std::nullopt;
}

bool OfTwoEndpoints(std::span<const std::string> names, size_t time, size_t status) {
  const std::string of_time = EndpointOf(names[time]);
  const std::string of_status = EndpointOf(names[status]);
  if (of_time.empty() || of_status.empty() || of_time == of_status) return false;
  return (IsAmong(of_time, kEndpoints) && IsAmong(of_status, kEndpoints)) ||
         std::ranges::count(names, of_status, EndpointOf) > 1;
}

}  // namespace milserve::client
