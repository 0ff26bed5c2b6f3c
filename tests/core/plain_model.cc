#include "tests/core/plain_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace milserve {
namespace {

using Vector = std::vector<double>;

Vector Preprocess(const v1::Preprocessing& step, BagView bag, size_t row) {
  Vector x;
  for (int i = 0; i < step.scale_size(); ++i) {
    if (step.scale(i) == 0) continue;
    const double value = (static_cast<double>(bag.At(row, i)) - step.center(i)) * step.scale(i);
    x.push_back(step.clip() > 0 ? std::clamp<double>(value, -step.clip(), step.clip()) : value);
  }
  if (step.normalize()) {
    const double factor =
        std::sqrt(x.size() / std::inner_product(x.begin(), x.end(), x.begin(), 0.0));
    for (double& value : x) value *= factor;
  }
  Vector projected;
  for (auto axis = step.projection().begin(); axis != step.projection().end(); axis += x.size()) {
    projected.push_back(std::inner_product(x.begin(), x.end(), axis, 0.0));
  }
  return projected.empty() ? x : projected;
}

void AddConcept(const v1::Jc2milHead& head, int k, const Vector& squared, double weight,
                PlainAnswer& answer) {
  const double least = std::ranges::min(squared);
  Vector powers;
  for (const double value : squared)
    powers.push_back(std::exp(-head.gamma() / 2 * head.power() * (value - least)));
  const double sum = std::accumulate(powers.begin(), powers.end(), 0.0);
  const double phi =
      std::exp(-head.gamma() / 2 * least) * std::pow(sum / squared.size(), 1 / head.power());
  answer.score += weight * head.weights(k) * phi;
  for (size_t j = 0; j < powers.size(); ++j)
    answer.contributions[j] += weight * head.weights(k) * phi * powers[j] / sum;
}

void AddPrototype(const v1::MisBoostHead& head, int k, const Vector& squared, double weight,
                  PlainAnswer& answer) {
  const double least = std::ranges::min(squared);
  const auto vote = [&](double distance) {
    return 2 * weight * std::tanh((head.beta0(k) + head.beta1(k) * distance) / 2);
  };
  answer.score += vote(std::sqrt(least));
  const double share = (vote(std::sqrt(least)) - vote(1e200)) / std::ranges::count(squared, least);
  for (size_t j = 0; j < squared.size(); ++j)
    answer.contributions[j] += squared[j] == least ? share : 0;
}

}  // namespace

PlainAnswer ScorePlainly(const v1::ModelData& model, int score, BagView bag) {
  PlainAnswer answer{model.scores(score).intercept(), Vector(bag.rows())};
  for (const v1::MemberData& member : model.scores(score).members()) {
    const double weight = model.scores(score).slope() * member.weight();
    std::vector<Vector> rows;
    rows.reserve(bag.rows());
    for (size_t row = 0; row < bag.rows(); ++row)
      rows.push_back(Preprocess(model.preprocessings(member.preprocessing()), bag, row));
    const size_t width = rows[0].size();
    for (size_t k = 0; k < member.points_size() / width; ++k) {
      const float* const point = member.points().data() + k * width;
      Vector squared(rows.size());
      for (size_t j = 0; j < rows.size(); ++j) {
        for (size_t i = 0; i < width; ++i)
          squared[j] += (rows[j][i] - point[i]) * (rows[j][i] - point[i]);
      }
      if (member.has_jc2mil()) AddConcept(member.jc2mil(), k, squared, weight, answer);
      if (member.has_misboost()) AddPrototype(member.misboost(), k, squared, weight, answer);
    }
    answer.score += weight * member.jc2mil().bias();
  }
  return answer;
}

}  // namespace milserve
