#include "client/report/colour_scale.h"

namespace milserve::client {
namespace {

void TakeIn(double value, ColourScale& scale) {
  scale.low = std::min(scale.low, value);
  scale.high = std::max(scale.high, value);
}

void WidenShortSide(ColourScale& scale) {
  const double reach = std::max(-scale.low, scale.high);
  const double least = reach > 0 ? reach / 4 : 1;
  TakeIn(-least, scale);
  TakeIn(least, scale);
}

// Empty, and not `of_model`, if the card has no range.
ColourScale RangeOnCard(const v1::GetModelResponse& model, const std::string& target) {
  const auto& classes = model.signature().classes();
  const auto& ranges = model.card().instance_score_ranges();
  const int index = std::ranges::find(classes, target) - classes.begin();
  // Two classes have one score, which is that of the second.
  const bool two = model.signature().outcome().task() == v1::TASK_CLASSES && classes.size() == 2;
  const int output = two ? 0 : index;
  if (output >= ranges.size()) return {};
  const double sign = two && index == 0 ? -1 : 1;
  ColourScale scale = {.of_model = true};
  TakeIn(sign * ranges[output].low(), scale);
  TakeIn(sign * ranges[output].high(), scale);
  return scale;
}

}  // namespace

ColourScale ColourScale::Between(double low, double high) {
  ColourScale scale = {.low = low, .high = high};
  WidenShortSide(scale);
  return scale;
}

ColourScale ColourScale::OfScores(const v1::GetModelResponse& model,
                                  std::span<const v1::LocalizeResponse> answers,
                                  const std::string& target) {
  ColourScale scale = RangeOnCard(model, target);
  for (const v1::LocalizeResponse& answer : answers) {
    for (const v1::BagLocalization& bag : answer.bags()) {
      if (bag.class_name() != target) continue;
      TakeIn(bag.flag_above(), scale);
      if (scale.of_model) continue;
      for (const float score : bag.instances().scores()) TakeIn(score, scale);
    }
  }
  WidenShortSide(scale);
  return scale;
}

ColourScale ColourScale::OfContributions(std::span<const v1::LocalizeResponse> answers) {
  ColourScale scale;
  for (const v1::LocalizeResponse& answer : answers) {
    for (const v1::BagLocalization& bag : answer.bags()) {
      for (const double share : bag.instances().contributions()) TakeIn(share, scale);
    }
  }
  WidenShortSide(scale);
  return scale;
}

}  // namespace milserve::client
