#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/learners/adam.h"
#include "core/learners/attention/batch_loss.h"
#include "core/learners/attention/family.h"

namespace milserve::attention {
namespace {

// settings.proto explains each.
struct Options {
  size_t gates() const { return (hidden + 1) / 2; }

  size_t hidden = 64;
  std::optional<size_t> epochs = {};
  double learning_rate = 1e-3;
  double dropout = 0.25;
  bool optional = false;
};

class AttentionLearner final : public Learner {
 public:
  explicit AttentionLearner(const Options& options) : options_(options) {}

  std::string Describe() const override {
    return absl::StrCat("gated attention, ", options_.hidden, " hidden units");
  }

  Traits traits() const override {
    return {.shows = Shows::kWitnesses, .optional = options_.optional};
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
    Parameters parameters = RandomParameters(features, options_.hidden, options_.gates(), random);
    Parameters gradient = ZeroParameters(features, options_.hidden, options_.gates());
    Adam adam(gradient, 0.999F);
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
        adam.Step(gradient, static_cast<float>(order.size()) / size, options_.learning_rate,
                  parameters);
      }
      MILSERVE_RETURN_IF_ERROR(progress.Advance(1.0 / epochs));
    }
    return parameters;
  }

  Options options_;
};

}  // namespace

absl::StatusOr<std::vector<LearnerPtr>> Learners(const v1::TrainingSettings& settings,
                                                 ProblemShape shape) {
  const v1::AttentionSettings& given = settings.attention();
  MILSERVE_CHECK_SETTING(given, hidden, 1, 1024);
  MILSERVE_CHECK_SETTING(given, epochs, 1, 1000);
  MILSERVE_CHECK_SETTING(given, learning_rate, 1e-6, 0.05);
  MILSERVE_CHECK_SETTING(given, dropout, 0, 0.9);
  // It finds the witnesses of large bags less often than the search does, for far more work.
  if (shape.large() && !shape.alone) return std::vector<LearnerPtr>();
  Options options{.optional = !shape.alone};
  if (given.has_hidden()) options.hidden = given.hidden();
  if (given.has_epochs()) options.epochs = given.epochs();
  if (given.has_learning_rate()) options.learning_rate = given.learning_rate();
  if (given.has_dropout()) options.dropout = given.dropout();
  return std::vector<LearnerPtr>{std::make_shared<AttentionLearner>(options)};
}

}  // namespace milserve::attention
