#include "client/report/colour_scale.h"

#include <algorithm>
#include <cmath>

namespace milserve::client {
namespace {

using Rgb = std::array<int, 3>;

Rgb MixColours(const Rgb& from, const Rgb& to, double share) {
  Rgb colour = {};
  for (size_t i = 0; i < colour.size(); ++i) {
    colour[i] =
        static_cast<int>(std::lround(std::lerp(from[i], to[i], std::clamp(share, 0.0, 1.0))));
  }
  return colour;
}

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
  const bool two = HasTwoClasses(model.signature());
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
  ColourScale seen;
  for (const v1::LocalizeResponse& answer : answers) {
    for (const v1::BagLocalization& bag : answer.bags()) {
      if (bag.class_name() != target) continue;
      for (const float score : bag.instances().scores()) TakeIn(score, seen);
    }
  }
  ColourScale scale = RangeOnCard(model, target);
  if (!scale.of_model) {
    scale = seen;
  } else if (seen.high < scale.high) {
    scale = {.low = scale.low, .high = std::max(seen.high, scale.high / 2)};
  }
  WidenShortSide(scale);
  return scale;
}

Rgb ColourScale::ColourOf(double score, std::optional<double> cut_off, double highest) const {
  constexpr Rgb kPlain = {224, 227, 231};
  constexpr Rgb kCold = {33, 102, 172};
  constexpr Rgb kAmber = {250, 208, 70};
  constexpr Rgb kFlagged = {255, 135, 0};
  constexpr Rgb kStrongest = {200, 30, 0};
  if (cut_off && score > *cut_off)
    return MixColours(kFlagged, kStrongest, (score - *cut_off) / (highest - *cut_off));
  if (score <= 0)
    return MixColours(kPlain, cut_off ? MixColours(kPlain, kCold, 0.2) : kCold, score / low);
  if (cut_off) return MixColours(kPlain, kAmber, (score / *cut_off - 0.3) / 0.7);
  const double share = 2 * score / high;
  return share < 1 ? MixColours(kPlain, kFlagged, share * share)
                   : MixColours(kFlagged, kStrongest, share - 1);
}

}  // namespace milserve::client
