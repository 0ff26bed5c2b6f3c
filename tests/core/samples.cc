#include "tests/core/samples.h"

#include <cmath>

#include "core/evaluation/report.h"
#include "core/evaluation/testing.h"
#include "core/selection/trainer.h"
#include "google/protobuf/text_format.h"

namespace milserve {

std::vector<float> Noise(size_t count, Random& random) {
  std::vector<float> values(count);
  for (float& value : values)
    value = 2 * (random.Uniform() + random.Uniform() + random.Uniform() - 1.5);
  return values;
}

Matrix NoiseMatrix(size_t rows, size_t columns, Random& random) {
  return Matrix::FromDense<float>(Noise(rows * columns, random), columns);
}

SampleBags SampleBags::Make(const Shape& shape) {
  Random random(shape.seed);
  SampleBags sample{shape.features};
  for (size_t bag = 0; bag < shape.bags; ++bag) {
    std::vector<float>& values =
        sample.values.emplace_back(Noise(shape.rows * shape.features, random));
    const size_t label = bag % shape.classes;
    sample.labels.push_back(std::to_string(label));
    for (size_t row = 0; label > 0 && row < shape.witnesses; ++row) {
      values[row * shape.features + 2 * label - 2] += shape.shift;
      values[row * shape.features + 2 * label - 1] += shape.shift;
    }
  }
  return sample;
}

DataSet SampleBags::Data() const {
  std::vector<LabelledBag> bags;
  bags.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    bags.push_back({std::to_string(i), labels[i], groups.empty() ? "" : groups[i], View(i), i + 1});
    if (!outcomes.empty()) bags.back().values = outcomes[i];
    if (!covariates.empty()) bags.back().covariates = covariates[i];
  }
  return Must(DataSet::Create(std::move(bags), {}, {}, study));
}

SampleBags WithTask(SampleBags sample, v1::Task task) {
  Random random(11);
  if (task == v1::TASK_CLASSES) return sample;
  sample.study.outcome.set_task(task);
  sample.study.outcome.add_names("y");
  if (task == v1::TASK_MULTILABEL) sample.study.outcome.add_names("noise");
  for (const std::string& label : sample.labels) {
    const double one = label == "1";
    const double noise = random.Uniform();
    std::vector<double>& values = sample.outcomes.emplace_back();
    if (task == v1::TASK_MULTILABEL)
      values = {one, noise < 0.1 ? NAN : static_cast<double>(noise < 0.55)};
    if (task == v1::TASK_REGRESSION) values = {1000 + 100 * one + 30 * noise};
    if (task == v1::TASK_SURVIVAL) {
      values = {std::ceil(-std::log(noise) * (100 - 90 * one)),
                static_cast<double>(random.Uniform() < 0.8)};
    }
  }
  return sample;
}

v1::TrainingSettings Settings(const std::string& text) {
  v1::TrainingSettings settings;
  if (!google::protobuf::TextFormat::ParseFromString(text, &settings))
    throw std::runtime_error(text);
  return settings;
}

v1::ModelData TrainOnAll(const SampleBags& bags, const std::string& settings) {
  const DataSet data = bags.Data();
  return Must(Must(Trainer::Create(data, Settings(settings))).Train(data.All()));
}

v1::EvaluationReport CrossValidated(const SampleBags& sample, const std::string& settings,
                                    const std::vector<std::string>& instance_labels) {
  const DataSet given = sample.Data();
  const DataSet data = Must(Must(Trainer::Create(given, Settings(settings))).Screen());
  const Trainer trainer = Must(Trainer::Create(data, Settings(settings)));
  const EvaluationPlan plan =
      Must(EvaluationPlan::Create(data, trainer.targets(), {.folds = v1::FoldPlan()}));
  const std::vector<absl::string_view> truth(instance_labels.begin(), instance_labels.end());
  std::vector<v1::SplitResult> results;
  for (size_t i = 0; i < plan.size(); ++i) {
    const ModelPtr model = Must(Model::Create(Must(trainer.Train(plan.Get(i).train))));
    results.push_back(Must(TestModel(*model, data, trainer.targets(), plan.Get(i), truth)));
  }
  return Must(MakeReport(data, trainer.targets(), plan, results, {}));
}

v1::ModelData RandomModel(size_t features, size_t concepts) {
  Random random(features + concepts);
  v1::ModelData model;
  model.mutable_signature()->set_features(features);
  model.mutable_signature()->add_classes("0");
  model.mutable_signature()->add_classes("1");
  model.mutable_signature()->mutable_threshold()->set_probability(0.5);
  v1::Preprocessing& scaling = *model.add_preprocessings();
  for (const float value : Noise(features, random)) {
    scaling.add_center(value / 10);
    scaling.add_scale(1 + value / 10);
  }
  v1::ClassScore& score = *model.add_scores();
  score.set_slope(1);
  v1::MemberData& member = *score.add_members();
  member.set_weight(1);
  for (const float value : Noise(features * concepts, random)) member.add_points(value);
  member.mutable_jc2mil()->set_gamma(1.0 / features);
  member.mutable_jc2mil()->set_power(15);
  for (const float value : Noise(concepts, random)) member.mutable_jc2mil()->add_weights(value);
  return model;
}

}  // namespace milserve
