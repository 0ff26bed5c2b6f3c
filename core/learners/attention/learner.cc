#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/learners/attention/batch_loss.h"
#include "core/learners/attention/family.h"

namespace milserve::attention {
namespace {

// settings.proto explains each.
struct Options {
  size_t hidden = 64;
  std::optional<size_t> epochs = {};
  double learning_rate = 1e-3;
  double dropout = 0.25;
};

// Kingma and Ba's method, with a small penalty on the squared weights.
class Adam {
 public:
  Adam(const Parameters& zeros, double rate) : mean_(zeros), square_(zeros), rate_(rate) {}

  // The gradient counts `scale` times.
  void Step(const Parameters& gradient, float scale, Parameters& parameters) {
    constexpr float kPenalty = 1e-4F;
    ++steps_;
    const auto rate = static_cast<float>(rate_ * std::sqrt(1 - std::pow(0.999, steps_)) /
                                         (1 - std::pow(0.9, steps_)));
    for (size_t part = 0; part < kParts; ++part) {
      const size_t size = parameters[part].rows() * parameters[part].view().stride();
      float* const values = parameters[part].Row(0);
      float* const means = mean_[part].Row(0);
      float* const squares = square_[part].Row(0);
      const float* const given = gradient[part].Row(0);
      for (size_t i = 0; i < size; ++i) {
        // Adding and taking away a small number turns a far smaller one into 0, before it can
        // become denormal.
        const float slope = scale * given[i] + kPenalty * values[i] + 1e-9F - 1e-9F;
        means[i] = 0.9F * means[i] + 0.1F * slope + 1e-9F - 1e-9F;
        squares[i] = 0.999F * squares[i] + 0.001F * slope * slope;
        values[i] -= rate * means[i] / (std::sqrt(squares[i]) + 1e-8F);
      }
    }
  }

 private:
  Parameters mean_;
  Parameters square_;
  double rate_;
  double steps_ = 0;
};

class AttentionLearner final : public Learner {
 public:
  explicit AttentionLearner(const Options& options) : options_(options) {}

  std::string Describe() const override {
    return absl::StrCat("gated attention, ", options_.hidden, " hidden units");
  }

  Forecast Foresee(const FitSize& size) const override {
    const double hidden = options_.hidden;
    const double weights = hidden * (size.columns + hidden);
    const double training = 0.8 * size.bags;
    const double steps = training / BatchSize(training);
    const double epoch =
        0.8 * size.rows * ((2 * weights + hidden * hidden) * kProductSeconds + hidden * 6e-9) +
        steps * (weights * 3e-9 + size.bags * 2e-8);
    return {.validation = size.folds * size.outputs * Epochs(training) * epoch,
            .shared = {ForeseeWorkingSet(size)},
            .scratch_floats = 8 * weights + 4 * size.rows / steps * (size.columns + 3 * hidden),
            .model_floats = size.folds * size.outputs * weights};
  }

  absl::Status Prepare(Workspace& space, const Syllabus& /*syllabus*/,
                       Progress progress) const override {
    return space.PrepareWorkingSet(progress);
  }

  absl::StatusOr<Trial> Validate(const Workspace& space, const Syllabus& syllabus,
                                 Progress progress) const override {
    const size_t outputs = syllabus.outputs();
    const size_t count = syllabus.folds() * outputs;
    Trial trial{.members = {syllabus.folds(), std::vector<Member>(outputs)}};
    MILSERVE_RETURN_IF_ERROR(ParallelFor(count, [&](size_t i) {
      const size_t fold = i / outputs;
      MILSERVE_ASSIGN_OR_RETURN(const Parameters parameters,
                                Train(space.working_set(), syllabus.training(fold),
                                      *syllabus.MakeObjective(fold, i % outputs),
                                      space.random().Fork(5).Fork(i), progress.Part(1.0 / count)));
      SaveParameters(parameters, *trial.members[fold][i % outputs].data.mutable_attention());
      return absl::OkStatus();
    }));
    return trial;
  }

 private:
  static size_t BatchSize(size_t bags) { return std::max<size_t>(8, bags / 100); }

  size_t Epochs(size_t bags) const {
    constexpr size_t kMostEpochs = 40;
    constexpr size_t kMostSteps = 1'000;
    return options_.epochs.value_or(
        std::min(kMostEpochs, kMostSteps * BatchSize(bags) / (bags + 1)));
  }

  absl::StatusOr<Parameters> Train(const ScaledBags& bags, std::span<const uint32_t> training,
                                   const Objective& objective, Random random,
                                   Progress progress) const {
    const size_t features = bags.rows().columns();
    Parameters parameters =
        RandomParameters(features, options_.hidden, options_.hidden / 2, random);
    Parameters gradient = ZeroParameters(features, options_.hidden, options_.hidden / 2);
    Adam adam(gradient, options_.learning_rate);
    BatchLoss loss(bags, training, objective, options_.dropout);
    const size_t epochs = Epochs(training.size());
    const size_t size = BatchSize(training.size());
    for (size_t epoch = 0; epoch < epochs; ++epoch) {
      const std::vector<uint32_t> order = random.Sample(training.size(), SIZE_MAX);
      for (size_t first = 0; first < order.size(); first += size) {
        MILSERVE_RETURN_IF_ERROR(progress.Check());
        loss.Evaluate(Network(parameters),
                      std::span(order).subspan(first, std::min(size, order.size() - first)), random,
                      gradient);
        adam.Step(gradient, static_cast<float>(order.size()) / size, parameters);
      }
      MILSERVE_RETURN_IF_ERROR(progress.Advance(1.0 / epochs));
    }
    return parameters;
  }

  Options options_;
};

}  // namespace

absl::StatusOr<std::vector<LearnerPtr>> Learners(const v1::TrainingSettings& settings,
                                                 ProblemShape /*shape*/) {
  const v1::AttentionSettings& given = settings.attention();
  MILSERVE_CHECK_SETTING(given, hidden, 1, 1024);
  MILSERVE_CHECK_SETTING(given, epochs, 1, 1000);
  MILSERVE_CHECK_SETTING(given, learning_rate, 1e-6, 0.05);
  MILSERVE_CHECK_SETTING(given, dropout, 0, 0.9);
  Options options;
  if (given.has_hidden()) options.hidden = RoundUp(given.hidden(), PointSet::kPointTile);
  if (given.has_epochs()) options.epochs = given.epochs();
  if (given.has_learning_rate()) options.learning_rate = given.learning_rate();
  if (given.has_dropout()) options.dropout = given.dropout();
  return std::vector<LearnerPtr>{std::make_shared<AttentionLearner>(options)};
}

}  // namespace milserve::attention
