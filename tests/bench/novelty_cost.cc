// Times the novelty of a bag against its whole prediction by the default recipe, for docs/trust.md.
#include <chrono>
#include <cstdio>

#include "core/model/classify.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

// The least over many runs, which other programs disturb least.
template <typename Work>
double Microseconds(const Work& work) {
  std::chrono::duration<double, std::micro> least(1e30);
  for (int run = 0; run < 200; ++run) {
    const auto began = std::chrono::steady_clock::now();
    [[maybe_unused]] const auto result = work();
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - began);
  }
  return least.count();
}

void Time(size_t bags, size_t rows, size_t features) {
  const SampleBags sample = SampleBags::Make({.bags = bags, .rows = rows, .features = features});
  const ModelPtr model = Must(Model::Create(TrainOnAll(sample, "")));
  const BagProfile profile = ProfileOf(sample.View(0));
  const double whole = Microseconds([&] { return Predict(*model, sample.View(0)); });
  const double novelty = Microseconds([&] { return model->novelty()->Measure(profile); });
  const double moments = Microseconds([&] { return ProfileOf(sample.View(0)); });
  std::printf("%zu x %zu: %.1f us, of which novelty %.1f%%, and the features' moments %.1f%%\n",
              rows, features, whole, 100 * novelty / whole, 100 * moments / whole);
}

}  // namespace
}  // namespace milserve

int main() {  // NOLINT(bugprone-exception-escape)
  milserve::Time(100, 8, 230);
  milserve::Time(260, 44, 192);
  milserve::Time(40, 1000, 512);
}
