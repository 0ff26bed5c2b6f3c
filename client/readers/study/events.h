// Which cells of a survival table stand for an event. Mixing that up turns a model upside down
// with no sign, so nothing here guesses.
#ifndef MILSERVE_CLIENT_READERS_STUDY_EVENTS_H_
#define MILSERVE_CLIENT_READERS_STUDY_EVENTS_H_

#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace milserve::client {

struct StatusColumn {
  std::string name;
  // Whether 1 stands for no event.
  bool censored = false;
};

// As `censorship` and `alive` do.
bool NamesCensoring(absl::string_view column);

// InvalidArgument if the column's name says the opposite of how it is to be read.
absl::Status CheckStatusName(const StatusColumn& column);

// Whether the cell is an event; none if it is not understood. A word such as Dead speaks for
// itself.
std::optional<bool> IsEvent(absl::string_view cell, const StatusColumn& column);

// "vital_status = Dead", from the `cells` that were events.
std::string EventMeaning(const StatusColumn& column, const std::set<std::string>& cells);
// The reverse; none for other text.
std::optional<StatusColumn> StatusColumnOf(absl::string_view event_meaning);

// Whether the columns' names pair a time and a status as os_days and dss_event would.
bool OfTwoEndpoints(std::span<const std::string> names, size_t time, size_t status);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_EVENTS_H_
