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
  if (step.component_scales().empty()) return projected.empty() ? x : projected;
  const double rest =
      std::inner_product(x.begin(), x.end(), x.begin(), 0.0) -
      std::inner_product(projected.begin(), projected.end(), projected.begin(), 0.0);
  projected.push_back(std::sqrt(std::max(rest, 0.0)) - step.typical_rest());
  for (int k = 0; k < step.component_scales_size(); ++k) projected[k] *= step.component_scales(k);
  return projected;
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
    const v1::DetectorData& detector = head.detector();
    for (int k = 0; k < detector.outputs_size(); ++k) {
      scores.back() +=
          detector.outputs(k) *
          std::max(Dot(x, detector.weights().data() + k * x.size()) + detector.biases(k), 0.0);
    }
  }
  const auto [shares, log_mean] = Softmax(scores, 1 / head.temperature());
  const double log_rows = std::log(rows.size());
  const double z = std::min(head.spread() / head.temperature(), std::sqrt(2 * log_rows));
  const double drift = head.spread() * z + head.temperature() * (log_rows - z * z / 2);
  Share((head.lowers() ? -weight : weight) * (head.temperature() * (log_mean + log_rows) - drift),
        shares, answer);
}

// With `alone`, the score is that of the first instance.
void AddGates(const v1::MemberData& member, const std::vector<Vector>& rows, double weight,
              bool alone, PlainAnswer& answer) {
  const v1::PopulationHead& head = member.population();
  for (int k = 0; k < head.gates_size(); ++k) {
    const v1::PopulationHead::Gate& gate = head.gates(k);
    Vector members;
    for (const Vector& x : rows) {
      const double u =
          Dot(x, member.points().data() + k * x.size()) +
          gate.square_weight() * std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
      members.push_back(std::clamp((u - gate.low()) / (gate.high() - gate.low()), 0.0, 1.0));
      if (alone)
        answer.score += weight * gate.weight() /
                        (1 + std::exp(((gate.low() + gate.high()) / 2 - u) / gate.blur()));
    }
    if (alone) continue;
    const double count = std::accumulate(members.begin(), members.end(), 0.0);
    for (double& share : members) share /= std::max(count, 1e-300);
    answer.score += weight * gate.weight() * (std::log(head.floor()) - gate.typical());
    Share(weight * gate.weight() * std::log1p(count / rows.size() / head.floor()), members, answer);
  }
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

PlainAnswer Score(const v1::ModelData& model, const v1::ClassScore& score, BagView bag,
                  bool alone) {
  const v1::BagSizes& sizes = model.bag_sizes();
  const double beyond = std::max(1.0 * bag.rows() / sizes.most(), 1.0 * sizes.least() / bag.rows());
  const double far =
      score.has_far_offset() ? std::clamp(std::log(beyond / 1.5) / std::log(3 / 1.5), 0.0, 1.0) : 0;
  PlainAnswer answer{score.intercept() + far * score.slope() * score.far_offset(),
                     Vector(bag.rows())};
  if (alone && score.has_instance_intercept()) answer.score = score.instance_intercept();
  for (const v1::MemberData& member : score.members()) {
    const double weight =
        score.slope() * (alone && member.has_instance_weight()
                             ? member.instance_weight()
                             : (1 - far) * member.weight() + far * member.far_weight());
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
    AddGates(member, rows, weight, alone, answer);
  }
  return answer;
}

}  // namespace

PlainAnswer ScorePlainly(const v1::ModelData& model, int score, BagView bag) {
  return Score(model, model.scores(score), bag, false);
}

double ScoreInstancePlainly(const v1::ModelData& model, int score, BagView row) {
  return Score(model, model.scores(score), row, true).score;
}

}  // namespace milserve
