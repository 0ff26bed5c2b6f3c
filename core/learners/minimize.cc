#include "core/learners/minimize.h"

#include <lbfgs.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

namespace milserve {
namespace {

// libLBFGS sees the points divided by `unit`.
struct Problem {
  PointLoss loss;
  double unit;
  Matrix& best;
  Matrix points = best;
  Matrix gradient = best;
  double lowest = std::numeric_limits<double>::infinity();
  absl::Status status = absl::OkStatus();
};

double Evaluate(void* instance, const double* x, double* gradient, int size, double /*step*/) {
  Problem& problem = *static_cast<Problem*>(instance);
  const size_t columns = problem.points.columns();
  for (size_t k = 0; k < problem.points.rows(); ++k) {
    float* const row = problem.points.Row(k);
    for (size_t i = 0; i < columns; ++i) row[i] = x[k * columns + i] * problem.unit;
  }
  const absl::StatusOr<double> value = problem.loss(problem.points, problem.gradient);
  problem.status.Update(value.status());
  if (!value.ok() || !std::isfinite(*value)) {
    std::fill_n(gradient, size, 0.0);
    return std::numeric_limits<float>::max();
  }
  for (size_t k = 0; k < problem.points.rows(); ++k) {
    const float* const row = problem.gradient.Row(k);
    for (size_t i = 0; i < columns; ++i) gradient[k * columns + i] = row[i] * problem.unit;
  }
  if (*value < problem.lowest) {
    problem.lowest = *value;
    problem.best = problem.points;
  }
  return *value;
}

}  // namespace

absl::Status Minimize(PointLoss loss, size_t steps, double unit, Matrix& points) {
  // An SSE build of libLBFGS needs a multiple of 8 variables; the spare ones stay zero.
  const auto size = static_cast<int>(RoundUp(points.rows() * points.columns(), 8));
  const std::unique_ptr<double, decltype(&lbfgs_free)> x(lbfgs_malloc(size), lbfgs_free);
  std::fill_n(x.get(), size, 0.0);
  std::ranges::transform(points.ToDense<double>(), x.get(), [&](double v) { return v / unit; });

  lbfgs_parameter_t parameters;
  lbfgs_parameter_init(&parameters);
  parameters.m = static_cast<int>(std::min<size_t>(steps, 6));
  parameters.max_iterations = static_cast<int>(steps);
  parameters.max_linesearch = 8;
  parameters.epsilon = 1e-7;
  parameters.max_step = 1e9;
  Problem problem{.loss = loss, .unit = unit, .best = points};
  // However the search ends, the best point seen is a usable answer.
  lbfgs(size, x.get(), nullptr, Evaluate, nullptr, &problem, &parameters);
  return problem.status;
}

}  // namespace milserve
