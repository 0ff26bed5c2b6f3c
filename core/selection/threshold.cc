#include "core/selection/threshold.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/model/classify.h"

namespace milserve {

v1::Threshold ChooseThreshold(const v1::TrainingSettings& settings,
                              std::span<const uint8_t> positive,
                              std::span<const double> out_of_fold) {
  v1::Threshold threshold;
  if (settings.has_threshold()) {
    threshold.set_probability(settings.threshold());
    threshold.set_method("given by the user");
  } else if (settings.has_target_sensitivity()) {
    std::vector<double> scores;
    for (size_t bag = 0; bag < positive.size(); ++bag) {
      if (positive[bag]) scores.push_back(out_of_fold[bag]);
    }
    std::ranges::sort(scores, std::greater());
    const auto found =
        static_cast<size_t>(std::ceil(settings.target_sensitivity() * scores.size() - 1e-9));
    threshold.set_probability(Probabilities({scores[found - 1]})[1]);
    threshold.set_method(absl::StrCat("the highest that reaches a sensitivity of ",
                                      settings.target_sensitivity(), " out of fold, on ",
                                      scores.size(), " positive bags"));
  } else if (settings.recipe() == v1::RECIPE_PAPER) {
    threshold.set_probability(0.5);
    threshold.set_method("even odds, as in the papers");
  } else {
    threshold.set_probability(static_cast<double>(std::ranges::count(positive, 1)) /
                              positive.size());
    threshold.set_method("the share of positive training bags, so that both classes count alike");
  }
  return threshold;
}

}  // namespace milserve
