#include "core/populations/clusters.h"

#include <algorithm>

#include "core/kernels/distances.h"

namespace milserve::populations {

std::vector<uint32_t> NearestCentres(Rows rows, const PointSet& centres) {
  std::vector<uint32_t> nearest(rows.rows);
  if (centres.size() == 1) return nearest;
  std::vector<float> squares(rows.rows);
  SquaredNorms(rows, squares.data());
  FindNearest(rows, squares.data(), centres, squares.data(), nearest.data());
  return nearest;
}

PointSet RoughCentres(const Matrix& rows, size_t count, Random random) {
  constexpr int kSteps = 6;
  Matrix centres = rows.Take(random.Sample(rows.rows(), count));
  for (int step = 0; count > 1 && step < kSteps; ++step) {
    std::vector<std::vector<uint32_t>> clusters(count);
    for (uint32_t row = 0; const uint32_t k : NearestCentres(rows.view(), PointSet(centres.view())))
      clusters[k].push_back(row++);
    for (size_t k = 0; k < count; ++k) {
      if (clusters[k].empty()) continue;
      const std::vector<float> weights(clusters[k].size(), 1.0F / clusters[k].size());
      std::fill_n(centres.Row(k), centres.columns(), 0);
      AddScaledRows(rows.view(), clusters[k], weights.data(), centres.Row(k));
    }
  }
  return PointSet(centres.view());
}

}  // namespace milserve::populations
