#include "client/report/colour_scale.h"

#include <algorithm>
#include <cmath>

namespace milserve::client {
namespace {

struct Extremes {
  void Add(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
    sum += value;
    ++count;
  }

  ColourScale Around(double centre) const {
    const double reach = std::max(centre - low, high - centre);
    const double least = reach > 0 ? reach / 4 : std::max(1.0, std::abs(centre));
    return {std::min(low, centre - least), centre, std::max(high, centre + least)};
  }

  double low = INFINITY;
  double high = -INFINITY;
  double sum = 0;
  double count = 0;
};

}  // namespace

ColourScale ColourScale::OfScores(std::span<const v1::LocalizeResponse> answers) {
  Extremes scores;
  for (const v1::LocalizeResponse& answer : answers) {
    for (const v1::BagLocalization& bag : answer.bags()) {
      for (const float score : bag.instances().scores()) scores.Add(score);
      if (bag.has_flag_above()) scores.Add(bag.flag_above());
    }
  }
  const bool measured = scores.count > 0 && answers.front().task() == v1::TASK_REGRESSION;
  return scores.Around(measured ? scores.sum / scores.count : 0);
}

ColourScale ColourScale::OfContributions(std::span<const v1::LocalizeResponse> answers) {
  Extremes contributions;
  for (const v1::LocalizeResponse& answer : answers) {
    for (const v1::BagLocalization& bag : answer.bags()) {
      for (const double share : bag.instances().contributions()) contributions.Add(share);
    }
  }
  return contributions.Around(0);
}

}  // namespace milserve::client
