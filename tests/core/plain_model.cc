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

double Dot(const Vector& x, const float* weights) {
  return std::inner_product(x.begin(), x.end(), weights, 0.0);
}

Vector SquaredDistances(const std::vector<Vector>& rows, const float* point) {
  Vector squared(rows.size());
  for (size_t j = 0; j < rows.size(); ++j) {
    for (size_t i = 0; i < rows[j].size(); ++i) squared[j] += std::pow(rows[j][i] - point[i], 2);
  }
  return squared;
}

// exp(factor * value) over their sum, and the logarithm of their mean.
std::pair<Vector, double> Softmax(Vector values, double factor) {
  for (double& value : values) value *= factor;
  const double peak = std::ranges::max(values);
  double sum = 0;
  for (double& value : values) sum += value = std::exp(value - peak);
  for (double& value : values) value /= sum;
  return {values, peak + std::log(sum / values.size())};
}

void Share(double amount, const Vector& shares, PlainAnswer& answer) {
  answer.score += amount;
  for (size_t j = 0; j < shares.size(); ++j) answer.contributions[j] += amount * shares[j];
}

void AddWitness(const v1::MemberData& member, const std::vector<Vector>& rows, double weight,
                PlainAnswer& answer) {
  const v1::WitnessHead& head = member.witness();
  answer.score += weight * head.bias();
  Vector scores;
  for (const Vector& x : rows) {
    const double radius = std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0));
    scores.push_back(Dot(x, member.points().data()) +
                     head.radius_weight() * (radius - head.typical_radius()));
  }
  const auto [shares, log_mean] = Softmax(scores, 1 / head.temperature());
  Share((head.lowers() ? -weight : weight) * head.temperature() * log_mean, shares, answer);
}

void AddNetwork(const v1::AttentionHead& network, const std::vector<Vector>& rows, double weight,
                PlainAnswer& answer) {
  const int gates = network.attend_size();
  Vector logits;
  Vector values;
  for (const Vector& x : rows) {
    Vector hidden(network.classify_size());
    for (size_t k = 0; k < hidden.size(); ++k) {
      hidden[k] = std::max(
          Dot(x, network.encoder().data() + k * x.size()) + network.encoder_biases(k), 0.0);
    }
    const auto gate = [&](int k) {
      return Dot(hidden, network.gate().data() + k * hidden.size()) + network.gate_biases(k);
    };
    double& logit = logits.emplace_back();
    for (int k = 0; k < gates; ++k)
      logit += network.attend(k) * std::tanh(gate(k)) / (1 + std::exp(-gate(gates + k)));
    values.push_back(Dot(hidden, network.classify().data()));
  }
  const Vector shares = Softmax(logits, 1).first;
  answer.score += weight * network.bias();
  for (size_t j = 0; j < rows.size(); ++j) {
    answer.score += weight * shares[j] * values[j];
    answer.contributions[j] += weight * shares[j] * values[j];
  }
}

// A column of a summary, with each row's share of it. For a mean, also how far each row moves it.
struct Column {
  double value;
  Vector shares;
  Vector pulls = {};
};

Column Extreme(const Vector& values, double extreme) {
  Column column{extreme, {}};
  for (const double value : values)
    column.shares.push_back((value == extreme) / (1.0 * std::ranges::count(values, extreme)));
  return column;
}

std::vector<Column> Summarize(const v1::Summary& summary, const std::vector<Vector>& rows) {
  const size_t width = rows[0].size();
  const size_t landmarks = summary.landmarks_size() / width;
  std::vector<Column> columns(summary.means_size());
  for (size_t k = 0; k < landmarks; ++k) {
    const Vector squared = SquaredDistances(rows, summary.landmarks().data() + k * width);
    const auto [shares, log_mean] = Softmax(squared, -summary.gamma());
    columns[k] = Extreme(squared, std::ranges::min(squared));
    columns[k].value = std::sqrt(columns[k].value);
    columns[landmarks + k] = {std::exp(log_mean / 2), shares};
  }
  for (size_t i = 0; landmarks == 0 && i < width; ++i) {
    Vector values;
    for (const Vector& x : rows) values.push_back(x[i]);
    const double count = rows.size();
    columns[i] = {std::accumulate(values.begin(), values.end(), 0.0) / count,
                  Vector(rows.size(), 1 / count)};
    for (const double value : values)
      columns[i].pulls.push_back((value - columns[i].value) / count);
    columns[width + i] = Extreme(values, std::ranges::min(values));
    columns[2 * width + i] = Extreme(values, std::ranges::max(values));
  }
  return columns;
}

void AddSummary(const v1::ModelData& model, const v1::MemberData& member,
                const std::vector<Vector>& rows, double weight, PlainAnswer& answer) {
  const v1::Summary& summary = model.shared(member.shared(0)).summary();
  const v1::SummaryHead& head = member.summary();
  const std::vector<Column> columns = Summarize(summary, rows);
  const auto credit = [&](const Column& column, double amount, double slope) {
    Share(amount, column.shares, answer);
    for (size_t j = 0; j < column.pulls.size(); ++j)
      answer.contributions[j] += slope * column.pulls[j];
  };
  for (int k = 0, i = head.first_column(); k < head.weights_size(); ++k, ++i) {
    credit(columns[i], weight * head.weights(k) * (columns[i].value - summary.means(i)),
           weight * head.weights(k));
  }
  if (member.shared_size() == 1) return;
  const v1::Forest& forest = model.shared(member.shared(1)).forest();
  // A tree has one leaf more than it has splits.
  const double each = weight / (2 * std::ranges::count(forest.skips(), 0) - forest.skips_size());
  for (int root = 0, node = 0; root < forest.skips_size(); node = ++root) {
    answer.score += each * head.node_values(root);
    while (const int skip = forest.skips(node)) {
      const int i = forest.columns(node);
      const int next = node + (columns[i].value <= forest.thresholds(node) ? 1 : skip);
      const double rise = head.node_values(node + skip) - head.node_values(node + 1);
      credit(columns[i], each * (head.node_values(next) - head.node_values(node)),
             each * rise / (2 * std::max<double>(summary.deviations(i), 0.01)));
      node = next;
    }
    while (forest.skips(root) > 0) root += forest.skips(root);
  }
}

}  // namespace

PlainAnswer ScorePlainly(const v1::ModelData& model, int score, BagView bag) {
  PlainAnswer answer{model.scores(score).intercept(), Vector(bag.rows())};
  for (const v1::MemberData& member : model.scores(score).members()) {
    const double weight = model.scores(score).slope() * member.weight();
    std::vector<Vector> rows;
    rows.reserve(bag.rows());
    for (size_t row = 0; row < bag.rows(); ++row) {
      rows.push_back(Preprocess(model.preprocessings(member.preprocessing()), bag, row));
    }
    const auto distances = [&](int k) {
      return SquaredDistances(rows, member.points().data() + k * rows[0].size());
    };
    answer.score += weight * member.jc2mil().bias();
    for (int k = 0; k < member.jc2mil().weights_size(); ++k)
      AddConcept(member.jc2mil(), k, distances(k), weight, answer);
    for (int k = 0; k < member.misboost().beta0_size(); ++k)
      AddPrototype(member.misboost(), k, distances(k), weight, answer);
    if (member.has_attention()) AddNetwork(member.attention(), rows, weight, answer);
    if (member.has_witness()) AddWitness(member, rows, weight, answer);
    if (member.has_summary()) AddSummary(model, member, rows, weight, answer);
  }
  return answer;
}

}  // namespace milserve
