#include "core/member/logistic_regression.h"

#include <algorithm>
#include <cmath>

#include "Eigen/Cholesky"
#include "Eigen/Core"
#include "core/base/status.h"

namespace milserve {
namespace {

class Objective {
 public:
  Objective(Rows features, std::span<const float> targets, std::span<const float> weights,
            double ridge)
      : design_(features.columns + 1, features.rows),
        targets_(Eigen::Map<const Eigen::ArrayXf>(targets.data(), targets.size()).cast<double>()),
        weights_(Eigen::Map<const Eigen::ArrayXf>(weights.data(), weights.size()).cast<double>()),
        ridge_(Eigen::VectorXd::Constant(design_.rows(), ridge)) {
    for (size_t row = 0; row < features.rows; ++row) {
      std::copy_n(features.Row(row), features.columns, design_.col(row).data());
    }
    design_.bottomRows(1).setOnes();
    ridge_.tail(1).setZero();
  }

  // Also remembers the probabilities there, for the two derivatives.
  double MoveTo(const Eigen::VectorXd& at) {
    const Eigen::ArrayXd scores = design_.transpose() * at;
    const Eigen::ArrayXd decay = (-scores.abs().min(60)).exp();
    probabilities_ = (scores > 0).select(1, decay) / (1 + decay);
    const Eigen::ArrayXd losses = scores.max(0) + (1 + decay).log() - targets_ * scores;
    return (weights_ * losses).sum() + ridge_.dot(at.cwiseAbs2()) / 2;
  }

  Eigen::VectorXd Gradient(const Eigen::VectorXd& at) const {
    return design_ * (weights_ * (probabilities_ - targets_)).matrix() + ridge_.cwiseProduct(at);
  }

  // Only the lower half is filled.
  absl::StatusOr<Eigen::MatrixXd> Hessian(Progress progress) const {
    constexpr Eigen::Index kBlock = 256;
    const Eigen::VectorXd roots = (weights_ * probabilities_ * (1 - probabilities_)).sqrt();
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
  Eigen::ArrayXd targets_;
  Eigen::ArrayXd weights_;
  Eigen::VectorXd ridge_;
  Eigen::ArrayXd probabilities_;
};

}  // namespace

absl::StatusOr<LinearHead> FitLogistic(Rows features, std::span<const float> targets,
                                       std::span<const float> weights, double ridge,
                                       const LinearHead& start, Progress progress) {
  constexpr size_t kMaxSteps = 30;
  constexpr double kShortestStep = 1e-9;
  constexpr double kSmallGain = 1e-6;
  Objective objective(features, targets, weights, ridge);
  Eigen::VectorXd at = Eigen::VectorXd::Zero(features.columns + 1);
  std::ranges::copy(start.weights, at.data());
  at[features.columns] = start.bias;
  double loss = objective.MoveTo(at);
  for (size_t step = 0; step < kMaxSteps; ++step) {
    const Eigen::VectorXd gradient = objective.Gradient(at);
    MILSERVE_ASSIGN_OR_RETURN(const Eigen::MatrixXd hessian, objective.Hessian(progress));
    const Eigen::VectorXd direction = hessian.llt().solve(-gradient);
    const double before = loss;
    for (double length = 1; length > kShortestStep && loss == before; length /= 4) {
      const Eigen::VectorXd trial = at + length * direction;
      if (const double value = objective.MoveTo(trial); value < before) {
        loss = value;
        at = trial;
      } else if (!(-gradient.dot(direction) > kSmallGain)) {
        break;
      }
    }
    if (before - loss < kSmallGain) break;
  }
  return LinearHead{{at.data(), at.data() + features.columns}, at[features.columns]};
}

}  // namespace milserve
