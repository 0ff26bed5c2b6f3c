#include "core/preprocess/pca.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "Eigen/Core"
#include "Eigen/Eigenvalues"
#include "core/base/status.h"
#include "core/kernels/distances.h"

namespace milserve {
namespace {

using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

auto AsEigen(Matrix& matrix) {
  return Eigen::Map<RowMajor, 0, Eigen::OuterStride<>>(
      matrix.Row(0), matrix.rows(), matrix.columns(), Eigen::OuterStride<>(matrix.view().stride()));
}

// Gram-Schmidt, a row at a time so that it can be cancelled. A row that depends on the
// earlier ones is replaced by a random one.
absl::Status Orthonormalize(Matrix& axes, Random& random, Progress progress) {
  auto all = AsEigen(axes);
  for (Eigen::Index k = 0; k < all.rows();) {
    MILSERVE_RETURN_IF_ERROR(progress.Check());
    auto row = all.row(k);
    row.stableNormalize();
    for (int pass = 0; pass < 2; ++pass) {
      for (Eigen::Index earlier = 0; earlier < k; ++earlier) {
        row -= row.dot(all.row(earlier)) * all.row(earlier);
      }
    }
    if (row.norm() > 1e-5F) {
      row.normalize();
      ++k;
    } else {
      for (float& value : row) value = random.Uniform() - 0.5;
    }
  }
  return absl::OkStatus();
}

// The scatter matrix of `rows` times each axis.
absl::StatusOr<Matrix> Scatter(Rows rows, const Matrix& axes, Progress progress) {
  constexpr size_t kBlock = 96;
  const PointSet points(axes.view());
  Matrix sums(axes.rows(), axes.columns());
  Matrix products(kBlock, axes.rows());
  std::vector<uint32_t> all(kBlock);
  std::iota(all.begin(), all.end(), 0);
  for (size_t first = 0; first < rows.rows; first += kBlock) {
    MILSERVE_RETURN_IF_ERROR(progress.Check());
    const Rows block = rows.Slice(first, std::min(kBlock, rows.rows - first));
    Products(block, points, products.mutable_view());
    AddWeightedRows(block, products.view(), {all.data(), block.rows}, sums.mutable_view(),
                    rows.Bytes(first + kBlock, kBlock));
  }
  return sums;
}

}  // namespace

absl::StatusOr<Matrix> PrincipalAxes(Matrix rows, size_t count, Random random, Progress progress) {
  constexpr size_t kSpareAxes = 16;
  constexpr size_t kIterations = 4;
  count = std::min(count, rows.columns());
  auto data = AsEigen(rows);
  data.rowwise() -= data.colwise().mean().eval();
  // Keeps the sums of squares within float32.
  data /= std::max(data.cwiseAbs().maxCoeff(), 1e-30F);

  Matrix axes(std::min(count + kSpareAxes, rows.columns()), rows.columns());
  Matrix scattered;
  for (size_t iteration = 0; iteration < kIterations; ++iteration) {
    if (iteration > 0) axes = scattered;
    MILSERVE_RETURN_IF_ERROR(Orthonormalize(axes, random, progress));
    MILSERVE_ASSIGN_OR_RETURN(scattered, Scatter(rows.view(), axes, progress));
  }

  Matrix reduced(axes.rows(), axes.rows());
  Products(scattered.view(), PointSet(axes.view()), reduced.mutable_view());
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf> solver(AsEigen(reduced));
  Matrix result(count, rows.columns());
  std::vector<uint32_t> all(axes.rows());
  std::iota(all.begin(), all.end(), 0);
  for (size_t k = 0; k < count; ++k) {
    const float* const mix = solver.eigenvectors().col(axes.rows() - 1 - k).data();
    AddScaledRows(axes.view(), all, mix, result.Row(k));
  }
  return result;
}

}  // namespace milserve
