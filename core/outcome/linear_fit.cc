#include "core/outcome/linear_fit.h"

#include <algorithm>
#include <cmath>

#include "Eigen/Cholesky"
#include "Eigen/Core"
#include "core/base/status.h"

namespace milserve {
namespace {

class PenalizedLoss {
 public:
  PenalizedLoss(Rows features, const Objective& objective, double ridge)
      : design_(features.columns + 1, features.rows),
        objective_(objective),
        ridge_(Eigen::VectorXd::Constant(design_.rows(), ridge)),
        gradient_(features.rows),
        curvature_(features.rows) {
    for (size_t row = 0; row < features.rows; ++row) {
      std::copy_n(features.Row(row), features.columns, design_.col(row).data());
    }
    design_.bottomRows(1).setOnes();
    ridge_.tail(1).setZero();
  }

  // Also remembers the derivatives there.
  double MoveTo(const Eigen::VectorXd& at) {
    const Eigen::VectorXd scores = design_.transpose() * at;
    const size_t bags = objective_.size();
    return objective_.Evaluate({scores.data(), bags}, {gradient_.data(), bags},
                               {curvature_.data(), bags}) +
           ridge_.dot(at.cwiseAbs2()) / 2;
  }

  Eigen::VectorXd Gradient(const Eigen::VectorXd& at) const {
    return design_ * gradient_ + ridge_.cwiseProduct(at);
  }

  // Only the lower half is filled.
  absl::StatusOr<Eigen::MatrixXd> Hessian(Progress progress) const {
    constexpr Eigen::Index kBlock = 256;
    const Eigen::VectorXd roots = curvature_.cwiseSqrt();
    Eigen::MatrixXd hessian = (ridge_.array() + 1e-10).matrix().asDiagonal();
    for (Eigen::Index first = 0; first < design_.cols(); first += kBlock) {
      MILSERVE_RETURN_IF_ERROR(progress.Check());
      const Eigen::Index count = std::min(kBlock, design_.cols() - first);
      const Eigen::MatrixXd block =
          design_.middleCols(first, count) * roots.segment(first, count).asDiagonal();
      hessian.selfadjointView<Eigen::Lower>().rankUpdate(block);
    }
    return hessian;
  }

 private:
  Eigen::MatrixXd design_;
  const Objective& objective_;
  Eigen::VectorXd ridge_;
  Eigen::VectorXd gradient_;
  Eigen::VectorXd curvature_;
};

}  // namespace

absl::StatusOr<LinearHead> FitLinear(Rows features, const Objective& objective, double ridge,
                                     const LinearHead& start, Progress progress,
                                     double small_gain) {
  constexpr size_t kMaxSteps = 30;
  constexpr double kShortestStep = 1e-9;
  PenalizedLoss penalized(features, objective, ridge);
  Eigen::VectorXd at = Eigen::VectorXd::Zero(features.columns + 1);
  std::ranges::copy(start.weights, at.data());
  at[features.columns] = start.bias;
  double loss = penalized.MoveTo(at);
  for (size_t step = 0; step < kMaxSteps; ++step) {
    const Eigen::VectorXd gradient = penalized.Gradient(at);
    MILSERVE_ASSIGN_OR_RETURN(const Eigen::MatrixXd hessian, penalized.Hessian(progress));
    const Eigen::VectorXd direction = hessian.llt().solve(-gradient);
    const double before = loss;
    for (double length = 1; length > kShortestStep && loss == before; length /= 4) {
      const Eigen::VectorXd trial = at + length * direction;
      if (const double value = penalized.MoveTo(trial); value < before) {
        loss = value;
        at = trial;
      } else if (!(-gradient.dot(direction) > small_gain)) {
        break;
      }
    }
    if (before - loss < small_gain) break;
  }
  return LinearHead{{at.data(), at.data() + features.columns}, at[features.columns], loss};
}

}  // namespace milserve
