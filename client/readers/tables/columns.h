// Finding the columns of a table by name or position.
#ifndef MILSERVE_CLIENT_READERS_TABLES_COLUMNS_H_
#define MILSERVE_CLIENT_READERS_TABLES_COLUMNS_H_

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/readers/read_options.h"

namespace milserve::client {

// A position from 0, if the table has such a column.
using Column = std::optional<size_t>;

// The usual names of columns, the preferred one first.
using UsualNames = std::span<const char* const>;
inline constexpr std::array kBagNames = {"bag_id", "slide_id"};
// In a table with one row for each bag. Where none names a slide, a bag is a patient.
inline constexpr std::array kIdNames = {"bag_id", "slide_id", "FILENAME", "case_id", "PATIENT"};
inline constexpr std::array kLabelNames = {"label"};
inline constexpr std::array kInstanceIdNames = {"instance_id"};
inline constexpr std::array kInstanceTypeNames = {"instance_type", "cell_type"};
inline constexpr std::array kInstanceLabelNames = {"instance_label"};

// Whether a column of this name says which bag or subject a row is about.
bool NamesAnId(absl::string_view column);

struct Header {
  // The column that `flag` was `given`, by name in any letter case or by position from 1.
  // If it was given none, the first `usual` column that exists.
  absl::StatusOr<Column> Find(absl::string_view flag, const std::string& given,
                              UsualNames usual = {}) const;
  // As Find for each of `given` that is not empty, in time that grows with their number plus the
  // columns'.
  absl::StatusOr<std::vector<size_t>> FindAll(absl::string_view flag,
                                              std::span<const std::string> given) const;
  // The column of that name in any letter case, if there is one.
  absl::StatusOr<Column> FindByName(absl::string_view flag, absl::string_view name) const;
  // The columns that could group the bags: the one that `options` ask for, or else all that name
  // a subject, such as patient_id, and are not the label. None when predicting.
  absl::StatusOr<std::vector<size_t>> FindGroups(const ReadOptions& options) const;
  // The column that joins bags: the one that `options` ask for, or else the one that joined the
  // model's training bags, if the table has a column of that name.
  absl::StatusOr<Column> FindOwner(const ReadOptions& options) const;

  // Whether the column is there only because a program wrote its row numbers, or a
  // separator too many.
  bool IsNameless(size_t column) const;
  // The name, or else the position from 1; empty for no column.
  std::string Name(Column column) const;

  // One for each column. All are empty unless `named`.
  std::vector<std::string> names;
  bool named = true;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_TABLES_COLUMNS_H_
