#ifndef MILSERVE_CORE_LEARNERS_BAG_SCAN_H_
#define MILSERVE_CORE_LEARNERS_BAG_SCAN_H_

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/learners/scorer.h"
#include "core/preprocess/preprocessor.h"

namespace milserve {

// What a BagScan has seen of a bag so far.
struct BagTotals {
  // One for each scorer.
  std::vector<ScorerState> states;
  size_t rows = 0;
  // The sum of the instances' distances from the centre.
  double radius = 0;
  // Missing features that were filled.
  size_t imputed = 0;
};

// One pass over a bag for all scorers that share a preprocessing. Immutable. Large inputs are
// split over the caller's ThreadPool, in a way that does not depend on its size.
class BagScan {
 public:
  // Gets a tile that begins at row `first` of those given. Threads may call it at once.
  using Visitor = absl::FunctionRef<void(size_t scorer, const Tile& tile, size_t first)>;

  BagScan(std::shared_ptr<const Preprocessor> preprocessor, std::vector<ScorerPtr> scorers);

  size_t size() const { return scorers_.size(); }
  const Scorer& scorer(size_t index) const { return *scorers_[index]; }
  size_t work_per_row() const { return work_per_row_; }

  BagTotals Start() const;
  // Adds the next rows of a bag to `totals`, which an error leaves useless.
  absl::Status Add(BagView rows, BagTotals& totals, Progress progress = {}) const;
  // The same, and shows each tile to `visit`.
  absl::Status Add(BagView rows, BagTotals& totals, Visitor visit, Progress progress) const;
  // Makes the same tiles as Add, to the last bit, but adds only to the totals' counts.
  absl::Status Visit(BagView rows, BagTotals& totals, Visitor visit, Progress progress) const;

  // Calls `take` with the totals of each bag, in parallel.
  absl::Status ForEachBag(std::span<const BagView> bags,
                          absl::FunctionRef<void(size_t bag, BagTotals totals)> take,
                          Progress progress) const;

 private:
  absl::Status Run(BagView rows, BagTotals& totals, bool reduce, Visitor visit,
                   Progress progress) const;
  absl::Status RunChunk(BagView rows, size_t rows_before, BagTotals& part, Visitor visit,
                        Progress progress) const;

  std::shared_ptr<const Preprocessor> preprocessor_;
  std::vector<ScorerPtr> scorers_;
  size_t work_per_row_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_BAG_SCAN_H_
