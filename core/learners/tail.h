#ifndef MILSERVE_CORE_LEARNERS_TAIL_H_
#define MILSERVE_CORE_LEARNERS_TAIL_H_

#include <algorithm>
#include <cmath>
#include <span>

#include "core/base/statistics.h"

namespace milserve {

// How fast the highest score of a bag without witnesses grows with its size, as the gaps between
// the few highest scores of such bags tell.
class Tail {
 public:
  static constexpr size_t kScores = 5;

  // `highest` descends, and begins with the kScores highest scores of a bag or all that it has.
  void Add(std::span<const float> highest, size_t rows) {
    const size_t last = std::min(highest.size(), kScores) - 1;
    for (const float score : highest.first(last)) {
      const double excess = score - highest[last];
      step_.Add(excess);
      spread_.Add(excess * std::sqrt(2 * std::log(std::max(1.5, 1.0 * rows / kScores))));
    }
  }

  // If the tail is exponential, what the highest score gains when the size grows by the factor e.
  double step() const { return step_.Get().value_or(0); }
  // If it is normal, the standard deviation.
  double spread() const { return spread_.Get().value_or(0); }

 private:
  Mean step_;
  Mean spread_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_TAIL_H_
