#ifndef MILSERVE_CORE_MODEL_MEMBER_STACK_H_
#define MILSERVE_CORE_MODEL_MEMBER_STACK_H_

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/base/progress.h"
#include "core/kernels/point_set.h"
#include "core/member/member.h"
#include "core/preprocess/preprocessor.h"

namespace milserve {

// What a MemberStack has seen of a bag so far.
struct BagTotals {
  explicit BagTotals(size_t points);

  // The rows are those of PoolRow.
  Matrix pool;
  size_t rows = 0;
  // The sum of the instances' distances from the centre.
  double radius = 0;
};

// Members that share a preprocessing. Their points stand side by side, so one pass over
// a bag serves them all. Immutable. Large inputs are split over the caller's ThreadPool,
// in a way that does not depend on its size.
class MemberStack {
 public:
  // Gets the squared distances [row][point] of the rows from `first`.
  using BlockVisitor = absl::FunctionRef<void(size_t first, Rows distances)>;

  MemberStack(std::shared_ptr<const Preprocessor> preprocessor, std::vector<MemberPtr> members);

  size_t points() const { return offsets_.back(); }
  const Member& member(size_t index) const { return *members_[index]; }
  // The column of a member's first point.
  size_t offset(size_t index) const { return offsets_[index]; }
  const float* sharpness() const { return sharpness_.data(); }

  // Adds the next rows of a bag to `totals`, which an error leaves useless. If `table` is
  // given, it receives their squared distances.
  absl::Status Pool(BagView rows, BagTotals& totals, Matrix* table = nullptr,
                    Progress progress = {}) const;
  Pooled View(const BagTotals& totals, size_t member) const;

  // Computes the same distances as Pool, to the last bit. `visit` may be called from
  // several threads at once, for different rows.
  absl::Status Visit(BagView rows, size_t rows_before, BlockVisitor visit,
                     Progress progress = {}) const;

 private:
  size_t ChunkRows(size_t rows) const;
  absl::Status Scan(BagView rows, size_t rows_before, double& radius, BlockVisitor visit,
                    Progress progress) const;

  std::shared_ptr<const Preprocessor> preprocessor_;
  std::vector<MemberPtr> members_;
  std::vector<size_t> offsets_ = {0};
  PointSet points_;
  Floats sharpness_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_MODEL_MEMBER_STACK_H_
