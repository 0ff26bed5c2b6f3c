#ifndef MILSERVE_CORE_SELECTION_TRAINER_H_
#define MILSERVE_CORE_SELECTION_TRAINER_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "core/base/progress.h"
#include "core/selection/recipe.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// A forecast from counted work.
struct Cost {
  // On one core.
  double seconds = 0;
  size_t bytes = 0;
};

// Runs a recipe. Immutable.
//
//   MILSERVE_ASSIGN_OR_RETURN(const Trainer trainer, Trainer::Create(data, settings));
//   MILSERVE_ASSIGN_OR_RETURN(const v1::ModelData trained, trainer.Train(data.All()));
//   MILSERVE_ASSIGN_OR_RETURN(const ModelPtr model, Model::Create(trained));
class Trainer {
 public:
  // InvalidArgument for a single class or a bad setting. `data` must outlive the trainer.
  static absl::StatusOr<Trainer> Create(const DataSet& data, const v1::TrainingSettings& settings);

  const Classes& classes() const { return classes_; }

  // Reads no features. Fails as Train would if a class has too few of these bags.
  absl::StatusOr<Cost> Estimate(std::span<const uint32_t> bags, size_t threads) const;

  // Learns from these bags alone. Inside ThreadPool::Run it uses the pool's threads, with
  // the same result as on one.
  absl::StatusOr<v1::ModelData> Train(std::span<const uint32_t> bags, Progress progress = {}) const;

 private:
  // What is to be tried on some bags, and at what counted work.
  struct Search {
    std::vector<Candidate> candidates;
    // 0 if there is nothing to validate.
    size_t folds = 0;
    double validation_work = 0;
    double final_work = 0;
    size_t bytes = 0;
    bool complete = true;
  };

  Trainer(const DataSet& data, v1::TrainingSettings settings, Classes classes,
          std::vector<Candidate> candidates);
  bool tuned() const { return settings_.recipe() == v1::RECIPE_TUNED; }
  Problem problem() const { return {*data_, classes_, tuned()}; }
  absl::StatusOr<size_t> CountFolds(std::span<const uint32_t> bags) const;
  absl::StatusOr<Search> PlanSearch(std::span<const uint32_t> bags, size_t threads) const;
  // Under a time budget, drops from `search` the candidates that it did not reach.
  absl::StatusOr<OutOfFold> Validate(Search& search, std::span<const uint32_t> bags,
                                     Progress progress) const;
  void WriteNotes(const Search& search, v1::ModelCard& card) const;

  const DataSet* data_;
  v1::TrainingSettings settings_;
  Classes classes_;
  std::vector<Candidate> candidates_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_TRAINER_H_
