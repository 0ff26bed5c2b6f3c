#include "core/selection/fold_figures.h"

#include <algorithm>
#include <cmath>

namespace milserve {
namespace {

// Probabilities near 1 tie once rounded; their odds do not.
double LogOdds(const v1::HeldOutPrediction& prediction, int label) {
  double others = 0;
  for (int other = 0; other < prediction.probabilities_size(); ++other) {
    if (other != label) others += prediction.probabilities(other);
  }
  return std::log(prediction.probabilities(label)) - std::log(others);
}

// With two classes, of the positive one alone, as is usual.
double SquaredError(const v1::HeldOutPrediction& prediction) {
  const int classes = prediction.probabilities_size();
  double sum = 0;
  for (int label = classes == 2; label < classes; ++label) {
    const double miss =
        prediction.probabilities(label) - (label == static_cast<int>(prediction.true_class()));
    sum += miss * miss;
  }
  return sum;
}

}  // namespace

FoldFigures::FoldFigures(const v1::SplitResult& result, size_t classes)
    : result_(&result), classes_(classes) {
  for (size_t label = classes == 2; label < classes; ++label) {
    std::vector<double> scores;
    std::vector<uint8_t> positive;
    for (const v1::HeldOutPrediction& prediction : result.predictions()) {
      scores.push_back(LogOdds(prediction, label));
      positive.push_back(prediction.true_class() == label);
    }
    rankings_.emplace_back(scores, positive);
  }
}

FigureValues FoldFigures::Measure(std::span<const uint32_t> weights,
                                  CalibrationError& pooled) const {
  std::array<Mean, kFigureKinds> means;
  std::vector<Mean> recalls(classes_);
  CalibrationError calibration;
  std::vector<uint32_t> own_weights;
  own_weights.reserve(result_->predictions_size());
  for (const v1::HeldOutPrediction& prediction : result_->predictions()) {
    const double weight = own_weights.emplace_back(weights[prediction.bag_index()]);
    const bool right = prediction.predicted_class() == prediction.true_class();
    means[kAccuracy].Add(right, weight);
    recalls[prediction.true_class()].Add(right, weight);
    means[kBrierScore].Add(SquaredError(prediction), weight);
    if (prediction.has_top1_hit()) means[kTop1HitRate].Add(prediction.top1_hit(), weight);
    const uint32_t label = classes_ == 2 ? 1 : prediction.predicted_class();
    for (CalibrationError* error : {&calibration, &pooled}) {
      error->Add(prediction.probabilities(label), prediction.true_class() == label, weight);
    }
  }
  if (std::ranges::count_if(recalls, [](const Mean& recall) { return recall.Get().has_value(); }) >
      1) {
    for (const Mean& recall : recalls) means[kBalancedAccuracy].Add(recall.Get());
  }
  for (const Ranking& ranking : rankings_) {
    const Ranking::Areas areas = ranking.Measure(own_weights);
    means[kAuc].Add(areas.auc);
    means[kAveragePrecision].Add(areas.average_precision);
  }
  if (classes_ == 2) {
    means[kSensitivity] = recalls[1];
    means[kSpecificity] = recalls[0];
  }
  if (result_->has_instance_average_precision()) {
    means[kInstanceAveragePrecision].Add(result_->instance_average_precision());
  }
  FigureValues values;
  std::ranges::transform(means, values.begin(), &Mean::Get);
  values[kCalibrationError] = calibration.Get();
  return values;
}

}  // namespace milserve
