// Which cells of a survival table stand for an event. Mixing that up turns a model upside down
// with no sign, so nothing here guesses.
#ifndef MILSERVE_CORE_CONVENTIONS_EVENTS_H_
#define MILSERVE_CORE_CONVENTIONS_EVENTS_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace milserve {

struct StatusColumn {
  std::string name;
  // Whether 1 stands for no event.
  bool censored = false;
  // If there are any, these cells are the events and no others, whatever the name says.
  std::vector<std::string> event_value = {};
};

// As `censorship` and `alive` do.
bool NamesCensoring(absl::string_view column);

// InvalidArgument unless the `cells` can safely be read as `column` says: its name may say the
// opposite or either, and they may be R's 1 and 2.
absl::Status CheckStatus(const StatusColumn& column, std::span<const std::string> cells);

// Whether the cell is an event; none if it is not understood. A word such as Dead speaks for
// itself.
std::optional<bool> IsEvent(absl::string_view cell, const StatusColumn& column);

// Such as "vital_status = Dead".
std::string EventMeaning(const StatusColumn& column, std::span<const std::string> cells);
// The reverse; none for other text.
std::optional<StatusColumn> StatusColumnOf(absl::string_view event_meaning);
// InvalidArgument for one that contradicts itself, such as "alive = 1".
absl::Status CheckEventMeaning(absl::string_view event_meaning);

// Whether the columns' names pair a time and a status as os_days and dss_event would.
bool OfTwoEndpoints(std::span<const std::string> names, size_t time, size_t status);

// Where `time` is one of GDC's two columns of times and `names` has the other: that of the dead,
// and then that of the living. Else just `time`.
std::vector<size_t> WithOtherTime(std::span<const std::string> names, size_t time);

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_EVENTS_H_
