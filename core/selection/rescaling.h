// A slope and a shift for a model's scores, from so few bags that they must be held back.
#ifndef MILSERVE_CORE_SELECTION_RESCALING_H_
#define MILSERVE_CORE_SELECTION_RESCALING_H_

#include <span>
#include <vector>

#include "core/outcome/site_bags.h"

namespace milserve {

struct Rescaling {
  double Apply(size_t output, double score) const { return slope * score + intercepts[output]; }
  std::vector<double> Apply(std::vector<double> scores) const;

  // Positive, so that no bag and no instance changes its rank.
  double slope = 1;
  std::vector<double> intercepts = {};
};

// Under the loss of the model's task. The slope is drawn toward 1, and a shift is believed as far
// as it explains the bags better than no shift does.
Rescaling FitRescaling(const v1::ModelData& model, const Targets& targets,
                       std::span<const SiteBag> bags);

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_RESCALING_H_
