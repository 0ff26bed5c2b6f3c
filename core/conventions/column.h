// What the rules take. Their messages name an option by its flag, as in study.proto.
#ifndef MILSERVE_CORE_CONVENTIONS_COLUMN_H_
#define MILSERVE_CORE_CONVENTIONS_COLUMN_H_

#include <span>
#include <string>
#include <vector>

#include "core/bags/data_set.h"

namespace milserve {

// A column of a user's table, with a cell for each bag.
struct TextColumn {
  // May be empty.
  std::string name;
  std::vector<std::string> cells = {};
};

// Bags as far as they have been read. An outcome may be blank or NaN, and no features are read.
using BagList = std::span<const LabelledBag>;

// What the user says where the rules would otherwise decide or ask, as in v1::StudyOptions.
struct StudyAnswers {
  bool no_groups = false;
  bool classes = false;
  std::vector<std::string> event_value = {};
  std::vector<std::string> missing_codes = {};
  std::vector<std::string> real_values = {};
};

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_COLUMN_H_
