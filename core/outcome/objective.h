#ifndef MILSERVE_CORE_OUTCOME_OBJECTIVE_H_
#define MILSERVE_CORE_OUTCOME_OBJECTIVE_H_

#include <memory>
#include <span>
#include <vector>

namespace milserve {

// The loss of one output over some bags, as a function of their scores. Learners see this and
// never a task. All kinds share one scale: a score of 1 is mild evidence, and the curvature is
// about a quarter of a bag's weight. Immutable.
class Objective {
 public:
  // A score of this objective, in the user's units, is scale * score + shift.
  struct Unit {
    double scale = 1;
    double shift = 0;
    // False if adding the same to all scores changes nothing.
    bool anchored = true;
  };

  virtual ~Objective() = default;

  size_t size() const { return weights_.size(); }
  // How much each bag counts. They add up to 1; a bag whose outcome is unknown has 0.
  std::span<const float> weights() const { return weights_; }
  virtual Unit unit() const { return {}; }

  // Takes all bags at once, since Cox's loss couples them. Fills the first derivative by each
  // score and, unless it is empty, the second.
  virtual double Evaluate(std::span<const double> scores, std::span<double> gradient,
                          std::span<double> curvature = {}) const = 0;

  // What a round of boosting should fit once the bags have these scores: for each a target from
  // -1 to 1, twice which should be added to its score, and shares that add up to 1. `step` is what
  // the round before added, and the last two are as that left them; it is empty in the first.
  virtual void Boost(std::span<const double> scores, std::span<const double> step,
                     std::span<float> targets, std::span<float> shares) const;

  // For each bag, how far its outcome lies above what is expected without its instances, with
  // mean 0 and deviation 1. Least squares on this is the first Newton step on the loss.
  std::vector<double> Response() const;

 protected:
  // `offsets`, unless it is empty, is added to the scores: what the covariates already say.
  Objective(std::vector<float> weights, std::vector<double> offsets);

  bool has_offsets() const { return !offsets_.empty(); }
  double offset(size_t bag) const { return has_offsets() ? offsets_[bag] : 0; }

 private:
  std::vector<float> weights_;
  std::vector<double> offsets_;
};

using ObjectivePtr = std::shared_ptr<const Objective>;

enum class Weighting {
  // All bags count alike.
  kEven,
  // Yes and no count alike, however many bags each has.
  kBalanced,
  // As kEven, with yes and no softened as Platt does, so that a fit stays finite.
  kSoftened,
};

// Log-loss. Each of `values` is 1, 0 or, for unknown, NaN.
ObjectivePtr LogisticObjective(std::span<const double> values, Weighting weighting,
                               std::vector<double> offsets = {});
// Squared error, on standardized values.
ObjectivePtr SquaredObjective(std::span<const double> values, std::vector<double> offsets = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_OUTCOME_OBJECTIVE_H_
