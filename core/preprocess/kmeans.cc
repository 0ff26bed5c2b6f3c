#include "core/preprocess/kmeans.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/kernels/distances.h"

namespace milserve {
namespace {

// So many centres serve to cover the data, and need not be exact.
constexpr size_t kMany = 128;

struct Clustering {
  Matrix centres;
  double inertia = std::numeric_limits<double>::infinity();
};

// Each centre is a row drawn in proportion to its squared distance from the earlier ones. Of many
// centres, the later ones are drawn a few at a time, and share a pass over the rows.
absl::StatusOr<Matrix> SeedCentres(Rows rows, const float* norms, size_t count, Random random,
                                   Progress progress) {
  Matrix centres(count, rows.columns);
  std::vector<float> nearest(rows.rows, std::numeric_limits<float>::max());
  std::vector<float> distances(rows.rows);
  std::vector<uint32_t> unused(rows.rows);
  centres.SetRow(0, rows.Row(random.Below(rows.rows)));
  for (size_t measured = 0, drawn = 1; drawn < count;) {
    MILSERVE_RETURN_IF_ERROR(progress.Check());
    if (drawn - measured == 1) {
      SquaredDistancesToPoint(rows, norms, centres.Row(measured), distances.data());
    } else {
      FindNearest(rows, norms, PointSet(centres.view().Slice(measured, kPadding)), distances.data(),
                  unused.data());
    }
    double total = 0;
    for (size_t row = 0; row < rows.rows; ++row) {
      total += nearest[row] = std::min(nearest[row], distances[row]);
    }
    measured = drawn;
    const size_t batch = count >= kMany && drawn >= kPadding ? kPadding : 1;
    for (; drawn < std::min(count, measured + batch); ++drawn) {
      double left = random.Uniform() * total;
      size_t chosen = 0;
      while (chosen + 1 < rows.rows && (left -= nearest[chosen]) >= 0) ++chosen;
      centres.SetRow(drawn, rows.Row(chosen));
      total -= std::exchange(nearest[chosen], 0.0F);
    }
  }
  return centres;
}

// The sums of each cluster's rows, updated only for the rows that move.
class ClusterSums {
 public:
  ClusterSums(Rows rows, size_t count)
      : rows_(rows), sums_(count, rows.columns), sizes_(count), clusters_(rows.rows, kNone) {}

  void Assign(uint32_t row, uint32_t cluster) {
    if (clusters_[row] == cluster) return;
    if (clusters_[row] != kNone) Add(row, clusters_[row], -1);
    Add(row, cluster, 1);
    clusters_[row] = cluster;
  }

  // An empty cluster keeps its centre.
  void MoveCentres(Matrix& centres) const {
    for (size_t k = 0; k < centres.rows(); ++k) {
      if (sizes_[k] == 0) continue;
      const float share = 1 / sizes_[k];
      for (size_t i = 0; i < centres.columns(); ++i) centres.Row(k)[i] = sums_.Row(k)[i] * share;
    }
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  void Add(uint32_t row, uint32_t cluster, float sign) {
    AddScaledRows(rows_, {&row, 1}, &sign, sums_.Row(cluster));
    sizes_[cluster] += sign;
  }

  Rows rows_;
  Matrix sums_;
  std::vector<float> sizes_;
  std::vector<uint32_t> clusters_;
};

absl::StatusOr<Clustering> Lloyd(Rows rows, const float* norms, Matrix centres, Progress progress) {
  const size_t most_iterations = centres.rows() >= kMany ? 3 : 50;
  constexpr double kTolerance = 3e-4;
  constexpr size_t kBlock = 96;
  ClusterSums sums(rows, centres.rows());
  double last = std::numeric_limits<double>::infinity();
  for (size_t iteration = 0; iteration < most_iterations; ++iteration) {
    const PointSet points(centres.view());
    double inertia = 0;
    for (size_t first = 0; first < rows.rows; first += kBlock) {
      MILSERVE_RETURN_IF_ERROR(progress.Check());
      const size_t count = std::min(kBlock, rows.rows - first);
      float least[kBlock];
      uint32_t nearest[kBlock];
      FindNearest(rows.Slice(first, count), norms + first, points, least, nearest);
      for (size_t i = 0; i < count; ++i) sums.Assign(first + i, nearest[i]);
      inertia = std::accumulate(least, least + count, inertia);
    }
    sums.MoveCentres(centres);
    if (std::exchange(last, inertia) * (1 - kTolerance) <= inertia) break;
  }
  return Clustering{std::move(centres), last};
}

}  // namespace

absl::StatusOr<Matrix> KMeans(const Matrix& rows, size_t count, size_t restarts, Random random,
                              Progress progress) {
  constexpr size_t kMaxRows = 20'000;
  constexpr size_t kMaxFloats = 8 << 20;
  count = std::min(count, rows.rows());
  const size_t limit = std::max(count, std::min(kMaxRows, kMaxFloats / rows.view().stride()));
  const Matrix sample =
      rows.rows() > limit ? rows.Take(random.Sample(rows.rows(), limit)) : Matrix();
  const Rows used = rows.rows() > limit ? sample.view() : rows.view();
  std::vector<float> norms(used.rows);
  SquaredNorms(used, norms.data());

  std::vector<Clustering> runs(restarts);
  MILSERVE_RETURN_IF_ERROR(ParallelFor(restarts, [&](size_t run) {
    MILSERVE_ASSIGN_OR_RETURN(Matrix seeds,
                              SeedCentres(used, norms.data(), count, random.Fork(run), progress));
    MILSERVE_ASSIGN_OR_RETURN(runs[run], Lloyd(used, norms.data(), std::move(seeds), progress));
    return absl::OkStatus();
  }));
  return std::move(std::ranges::min_element(runs, {}, &Clustering::inertia)->centres);
}

}  // namespace milserve
