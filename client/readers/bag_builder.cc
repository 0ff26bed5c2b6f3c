#include "client/readers/bag_builder.h"

#include <utility>

#include "client/cpp/text.h"
#include "client/readers/limits.h"
#include "core/base/status.h"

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

absl::StatusOr<float*> BagBuilder::AddRow() {
  if (++bag().rows > kMaxBagRows) {
    return Invalid("bag ", Quote(bag().id), " is past the limit of ", kMaxBagRows, " rows");
  }
  total_values_ += features_;
  if (total_values_ > kMaxValuesInMemory) return TooManyValues();
  std::vector<float>& values = values_[current_];
  values.resize(values.size() + features_);
  return &values[values.size() - features_];
}

std::vector<Bag> BagBuilder::Finish() && {
  for (size_t i = 0; i < bags_.size(); ++i) {
    bags_[i].source = OwnRows(std::move(values_[i]), features_);
  }
  return std::move(bags_);
}

}  // namespace milserve::client
