#include "client/readers/study/bag_builder.h"

#include <utility>

#include "client/readers/limits.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {

absl::Status BagBuilder::Select(absl::string_view id) {
  if (!bags_.empty() && bag().id == id) return absl::OkStatus();
  const auto [entry, is_new] = positions_.try_emplace(std::string(id), bags_.size());
  if (is_new) {
    MILSERVE_RETURN_IF_ERROR(CheckText("bag id", id));
    if (bags_.size() == kMaxBags) return TooManyBags();
    bags_.emplace_back().id = entry->first;
    values_.emplace_back();
    // The bag before is most likely complete. It gets an exact copy, and hands on its buffer.
    if (values_.size() > 1) {
      std::vector<float>& before = values_[values_.size() - 2];
      values_.back() = std::exchange(before, std::vector<float>(before));
      values_.back().clear();
    }
  }
  current_ = entry->second;
  return absl::OkStatus();
}

absl::Status BagBuilder::AddRow(std::span<const double> row) {
  if (++bag().rows > kMaxBagRows) {
    return Invalid("bag ", Quote(bag().id), " is past the limit of ", kMaxBagRows, " rows");
  }
  total_values_ += features_;
  if (total_values_ > kMaxValuesInMemory) return TooManyValues();
  values_[current_].insert(values_[current_].end(), row.begin(), row.end());
  rounding_.AddRows(row);
  return absl::OkStatus();
}

void BagBuilder::Finish(Draft& draft) && {
  for (size_t i = 0; i < bags_.size(); ++i) {
    bags_[i].source = OwnRows(std::move(values_[i]), features_);
  }
  draft.data.bags = std::move(bags_);
  for (const size_t feature : rounding_.BlurredFeatures()) {
    draft.blurred_columns.push_back(draft.data.PositionOf(feature) - 1);
  }
}

}  // namespace milserve::client
