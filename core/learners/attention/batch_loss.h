#ifndef MILSERVE_CORE_LEARNERS_ATTENTION_BATCH_LOSS_H_
#define MILSERVE_CORE_LEARNERS_ATTENTION_BATCH_LOSS_H_

#include <span>
#include <vector>

#include "core/learners/attention/network.h"
#include "core/learners/scaled_bags.h"
#include "core/outcome/objective.h"

namespace milserve::attention {

// The objective as a function of a network, through a few bags at a time. The other bags keep the
// score that they last had, since a loss may couple all of them. For one thread; the arguments
// must outlive it.
class BatchLoss {
 public:
  // The objective is over `training`, which are positions in `bags`.
  BatchLoss(const ScaledBags& bags, std::span<const uint32_t> training, const Objective& objective,
            float dropout);

  // `batch` holds positions in `training`. Fills `gradient`.
  double Evaluate(const Network& network, std::span<const uint32_t> batch, Random& random,
                  Parameters& gradient);

 private:
  const ScaledBags& bags_;
  std::span<const uint32_t> training_;
  const Objective& objective_;
  float dropout_;
  std::vector<double> scores_;
  std::vector<double> slopes_;
  Activations pass_;
};

}  // namespace milserve::attention

#endif  // MILSERVE_CORE_LEARNERS_ATTENTION_BATCH_LOSS_H_
