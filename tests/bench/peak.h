// The two physical limits of a scoring kernel, as loops that do nothing else.
#ifndef MILSERVE_TESTS_BENCH_PEAK_H_
#define MILSERVE_TESTS_BENCH_PEAK_H_

#include <cstddef>
#include <span>

namespace milserve {

// Returns the floating-point operations done. `sink` keeps them from being optimized away.
double MultiplyAdds(size_t iterations, float& sink);
// The size of `values` is a multiple of 64.
float ReadAll(std::span<const float> values);

}  // namespace milserve

#endif  // MILSERVE_TESTS_BENCH_PEAK_H_
