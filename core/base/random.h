#ifndef MILSERVE_CORE_BASE_RANDOM_H_
#define MILSERVE_CORE_BASE_RANDOM_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace milserve {

// SplitMix64. The standard distributions differ between libraries, and a seed must
// give the same folds everywhere.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  // An independent stream for each `key`. Parallel steps fork rather than share,
  // so that their order does not matter.
  Random Fork(uint64_t key) const { return Random(Random(state_ ^ Random(key).Next()).Next()); }

  uint64_t Next() {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }
  // In [0, 1).
  double Uniform() { return static_cast<double>(Next() >> 11) * 0x1p-53; }
  size_t Below(size_t limit) { return Next() % limit; }

  // `count` of the numbers below `limit`, or all if there are fewer, in random order.
  std::vector<uint32_t> Sample(size_t limit, size_t count) {
    std::vector<uint32_t> numbers(limit);
    std::iota(numbers.begin(), numbers.end(), 0);
    count = std::min(count, limit);
    for (size_t i = 0; i < count; ++i) std::swap(numbers[i], numbers[i + Below(limit - i)]);
    return {numbers.begin(), numbers.begin() + static_cast<ptrdiff_t>(count)};
  }

 private:
  uint64_t state_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_RANDOM_H_
