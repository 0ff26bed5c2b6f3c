#ifndef MILSERVE_CLIENT_READERS_STUDY_BAG_BUILDER_H_
#define MILSERVE_CLIENT_READERS_STUDY_BAG_BUILDER_H_

#include <cstddef>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/cpp/bag_collection.h"
#include "client/readers/study/draft.h"
#include "client/readers/study/rounding_check.h"

namespace milserve::client {

// Gathers rows in memory into bags, in order of first appearance and within the limits.
class BagBuilder {
 public:
  // `features` is not 0.
  explicit BagBuilder(size_t features) : features_(features), rounding_(features) {}

  // Makes the bag with this id, new or not, the current one.
  absl::Status Select(absl::string_view id);
  size_t position() const { return current_; }
  Bag& bag() { return bags_[current_]; }

  // Adds a row of `features` values to the current bag, rounded to float32.
  absl::Status AddRow(std::span<const double> row);

  // Gives the draft its bags and its blurred columns.
  void Finish(Draft& draft) &&;

 private:
  size_t features_;
  RoundingCheck rounding_;
  std::vector<Bag> bags_;
  std::vector<std::vector<float>> values_;
  std::unordered_map<std::string, size_t> positions_;
  size_t current_ = 0;
  size_t total_values_ = 0;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_BAG_BUILDER_H_
