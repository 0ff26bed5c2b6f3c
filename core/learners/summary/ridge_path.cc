#include "core/learners/summary/ridge_path.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/status.h"
#include "core/kernels/distances.h"

namespace milserve::summary {
namespace {

// An orthonormal basis in which one problem's covariance matrix is tridiagonal.
class LanczosBasis {
 public:
  LanczosBasis(size_t most_steps, size_t columns) : vectors_(most_steps, columns) {}

  // Takes the right-hand side, and afterwards the matrix times the vector that it left in
  // `product` the time before. Leaves the next vector there, or zeros once the basis is complete.
  void Extend(float* product) {
    const MutableRows next{product, 1, vectors_.columns()};
    if (!complete_ && !steps_.empty()) diagonal_.push_back(Orthogonalize(next));
    float square = 0;
    SquaredNorms(next, &square);
    const double length = std::sqrt(square);
    complete_ = complete_ || steps_.size() == vectors_.rows() ||
                !(length > (steps_.empty() ? 1e-12 : 1e-5 * diagonal_.front()));
    for (size_t i = 0; i < next.columns; ++i) product[i] = complete_ ? 0 : product[i] / length;
    if (complete_) return;
    lengths_.push_back(length);
    vectors_.SetRow(steps_.size(), product);
    steps_.push_back(steps_.size());
  }

  bool complete() const { return complete_; }

  // By Thomas's algorithm. Adds the weights to `out`.
  void Solve(double penalty, float* out) const {
    const size_t size = steps_.size();
    if (size == 0) return;
    std::vector<double> pivots = {diagonal_[0] + penalty};
    std::vector<double> solution = {lengths_[0]};
    for (size_t k = 1; k < size; ++k) {
      const double factor = lengths_[k] / pivots.back();
      pivots.push_back(std::max(diagonal_[k] + penalty - factor * lengths_[k], penalty));
      solution.push_back(-factor * solution.back());
    }
    for (size_t k = size; k-- > 0;) {
      solution[k] =
          (solution[k] - (k + 1 < size ? lengths_[k + 1] * solution[k + 1] : 0)) / pivots[k];
    }
    const std::vector<float> mix(solution.begin(), solution.end());
    AddScaledRows(vectors_.view(), steps_, mix.data(), out);
  }

 private:
  // Returns how much of the last vector it took out. Rounding needs the second round.
  double Orthogonalize(MutableRows vector) const {
    Matrix overlaps(steps_.size(), 1);
    std::vector<float> opposites(steps_.size());
    double of_last = 0;
    for (int round = 0; round < 2; ++round) {
      Products(vectors_.view().Slice(0, steps_.size()),
               PointSet(vector, PointSet::Layout::kByPoint), overlaps.mutable_view());
      for (const uint32_t k : steps_) opposites[k] = -*overlaps.Row(k);
      AddScaledRows(vectors_.view(), steps_, opposites.data(), vector.data);
      of_last -= opposites.back();
    }
    return of_last;
  }

  Matrix vectors_;
  // 0, 1, and so on, for each vector so far.
  std::vector<uint32_t> steps_;
  std::vector<double> diagonal_;
  // Of each vector before it was given the length 1. From the second on, the off-diagonal.
  std::vector<double> lengths_;
  bool complete_ = false;
};

// Centres each column of table[row][problem] on the problem's rows, divides it by their number, and
// clears the other rows. `shares` holds that inverse number, or 0.
void CentreOnUsed(const Matrix& shares, Matrix& table) {
  const size_t count = table.columns();
  std::vector<float> means(count);
  for (size_t row = 0; row < table.rows(); ++row) {
    for (size_t k = 0; k < count; ++k) means[k] += shares.Row(row)[k] * table.Row(row)[k];
  }
  for (size_t row = 0; row < table.rows(); ++row) {
    for (size_t k = 0; k < count; ++k) {
      table.Row(row)[k] = (table.Row(row)[k] - means[k]) * shares.Row(row)[k];
    }
  }
}

}  // namespace

absl::StatusOr<std::vector<Matrix>> SolveRidgePaths(Rows design,
                                                    std::span<const RidgeProblem> problems,
                                                    std::span<const double> penalties,
                                                    Progress progress) {
  const size_t count = problems.size();
  Matrix shares(design.rows, count);
  Matrix table(design.rows, count);
  for (size_t k = 0; k < count; ++k) {
    const float share = 1.0F / std::max<ptrdiff_t>(std::ranges::count(problems[k].used, 1), 1);
    for (size_t row = 0; row < design.rows; ++row) {
      shares.Row(row)[k] = share * problems[k].used[row];
      table.Row(row)[k] = problems[k].response[row];
    }
  }
  std::vector<uint32_t> all(design.rows);
  std::iota(all.begin(), all.end(), 0);
  std::vector<LanczosBasis> bases(
      count,
      LanczosBasis(std::min<size_t>({kRidgeSteps, design.rows, design.columns}), design.columns));
  Matrix products(count, design.columns);
  while (true) {
    MILSERVE_RETURN_IF_ERROR(progress.Check());
    CentreOnUsed(shares, table);
    products.Zero();
    AddWeightedRows(design, table.view(), all, products.mutable_view());
    for (size_t k = 0; k < count; ++k) bases[k].Extend(products.Row(k));
    if (std::ranges::all_of(bases, &LanczosBasis::complete)) break;
    Products(design, PointSet(products.view()), table.mutable_view());
  }
  std::vector<Matrix> paths(count, Matrix(penalties.size(), design.columns));
  for (size_t k = 0; k < count; ++k) {
    for (size_t i = 0; i < penalties.size(); ++i) bases[k].Solve(penalties[i], paths[k].Row(i));
  }
  return paths;
}

}  // namespace milserve::summary
