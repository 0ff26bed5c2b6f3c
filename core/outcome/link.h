// From a model's scores to its answer, and how that is fitted and judged, for each task.
#ifndef MILSERVE_CORE_OUTCOME_LINK_H_
#define MILSERVE_CORE_OUTCOME_LINK_H_

#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/outcome/targets.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// How far an answer can be trusted, in the words of v1::BagPrediction.
inline constexpr absl::string_view kStatusOk = "ok";
inline constexpr absl::string_view kStatusUncertain = "uncertain";
inline constexpr absl::string_view kStatusUnfamiliar = "unfamiliar";

// What a model says of a bag's class.
struct Classification {
  // Indexes the model's classes, and `probabilities` follows their order.
  size_t label = 0;
  std::vector<double> probabilities = {};
  // False if the bag lies far from all training data.
  bool familiar = true;
  // As in v1::BagPrediction. Absent or empty if the model has no novelty scale.
  std::optional<double> novelty = {};
  absl::string_view status = {};
  std::vector<size_t> possible = {};
};

// What a model of any task says of a bag. What does not belong to the task is empty.
struct Prediction : Classification {
  // Several labels: for each, beside its probability, whether it reaches its threshold.
  std::vector<bool> labels = {};
  // Regression, with the two ends of the 90% interval.
  std::optional<double> value = {};
  std::vector<double> interval = {};
  // Survival, with the chance to pass each time of the model's SurvivalTable.
  std::optional<double> risk = {};
  std::vector<double> survival = {};
  // How many missing features and covariates were filled.
  size_t imputed = 0;
  // InvalidArgument, with the cause, if the answer should be withheld: a feature is dead, or a
  // feature, a covariate or the whole bag lies far outside its training range.
  absl::Status out_of_range = {};
  // InvalidArgument if the model cannot vouch for a bag of this size. The answer is still given.
  absl::Status of_size = {};
};

// Turns a model's scores into answers. Immutable.
class Link {
 public:
  // Which score to explain, and whether it counts against what is explained.
  struct Focus {
    size_t output;
    bool opposite;
  };

  // InvalidArgument unless `model` has all that its task needs, within range.
  static absl::StatusOr<Link> Create(const v1::ModelData& model);

  const v1::ModelSignature& signature() const { return signature_; }
  const v1::SurvivalTable& survival() const { return survival_; }
  size_t outputs() const;

  Prediction Answer(std::vector<double> scores) const;
  // What can be explained: each class or label, or else the one measurement or risk.
  size_t targets() const { return std::max(signature_.classes_size(), 1); }
  const std::string& TargetName(size_t target) const;
  size_t UsualTarget(const Prediction& answer) const;
  Focus FocusOn(size_t target) const;

 private:
  Link() = default;
  bool two_classes() const { return HasTwoClasses(signature_); }

  v1::ModelSignature signature_;
  std::vector<double> interval_offsets_;
  v1::SurvivalTable survival_;
};

// The part of a signature that the outcome decides.
v1::ModelSignature SignatureOf(const Targets& targets);

// Completes the link of a model whose signature and scores are written: thresholds, the interval
// or the survival table. `out_of_fold` is [output][bag]; the paper recipe does not read it.
void FitLink(const Targets& targets, std::span<const uint32_t> bags,
             const v1::TrainingSettings& settings,
             const std::vector<std::vector<double>>& out_of_fold, v1::ModelData& model);

// From one score (that of the second of two classes) or one for each class.
std::vector<double> Probabilities(std::vector<double> scores);

}  // namespace milserve

#endif  // MILSERVE_CORE_OUTCOME_LINK_H_
