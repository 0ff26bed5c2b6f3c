#ifndef MILSERVE_CORE_LEARNERS_BAG_SCAN_H_
#define MILSERVE_CORE_LEARNERS_BAG_SCAN_H_

#include <memory>
#include <span>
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
  using Several = std::span<const BagScan* const>;
  // Gets a tile that begins at row `first` of those given. Threads may call it at once.
  using Visitor =
      absl::FunctionRef<void(size_t scan, size_t scorer, const Tile& tile, size_t first)>;

  BagScan(std::shared_ptr<const Preprocessor> preprocessor, std::vector<ScorerPtr> scorers);

  size_t size() const { return scorers_.size(); }
  const Scorer& scorer(size_t index) const { return *scorers_[index]; }
  size_t work_per_row() const { return work_per_row_; }

  BagTotals Start() const;
  // Adds the next rows of a bag to the totals of each scan, which an error leaves useless. The rows
  // come from memory once for all scans.
  static absl::Status Add(Several scans, BagView rows, std::span<BagTotals> totals,
                          Progress progress = {});
  // The same, and shows each tile to `visit`. Totals without states get only their counts.
  static absl::Status Add(Several scans, BagView rows, std::span<BagTotals> totals, Visitor visit,
                          Progress progress);

  // Calls `take` with the totals of each bag, in parallel.
  absl::Status ForEachBag(std::span<const BagView> bags,
                          absl::FunctionRef<void(size_t bag, BagTotals totals)> take,
                          Progress progress) const;

 private:
  static absl::Status AddChunk(Several scans, BagView rows, size_t rows_before,
                               std::span<BagTotals> parts, Visitor visit, Progress progress);
  void Merge(BagTotals& totals, BagTotals later) const;

  std::shared_ptr<const Preprocessor> preprocessor_;
  std::vector<ScorerPtr> scorers_;
  size_t work_per_row_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_BAG_SCAN_H_
