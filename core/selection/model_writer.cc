#include "core/selection/model_writer.h"

#include <algorithm>
#include <cmath>

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/evaluation/metrics.h"
#include "core/model/model.h"
#include "core/outcome/link.h"

namespace milserve {
namespace {

// The position of `item` in `known`, which has the order of `stored`. Adds it to both if it is new.
template <typename Message>
size_t Intern(const Message& item, std::vector<const Message*>& known,
              google::protobuf::RepeatedPtrField<Message>& stored) {
  const size_t position = std::ranges::find(known, &item) - known.begin();
  if (position == known.size()) {
    known.push_back(&item);
    *stored.Add() = item;
  }
  return position;
}

// A part's score is the mean of these. The tuned recipe keeps the folds' members: their mean varies
// less than a new fit would, and behaves as the calibration and the flags' cut-offs saw it behave.
absl::StatusOr<std::vector<Member>> MembersOf(const ScorePlan::Part& part, size_t output,
                                              const Findings& findings, const TrainingSplit& split,
                                              Progress progress) {
  const Trial& trial = part.source->trial;
  std::vector<Member> members;
  if (part.learner) {
    MILSERVE_ASSIGN_OR_RETURN(
        members.emplace_back(),
        part.learner->FitWhole(split.workspace(part.source->candidate.preprocess),
                               findings.syllabus, output, progress));
    return members;
  }
  MILSERVE_RETURN_IF_ERROR(progress.Advance(1));
  if (!trial.whole.empty()) return std::vector{trial.whole[output]};
  for (const std::vector<Member>& fold : trial.members) members.push_back(fold[output]);
  return members;
}

void WriteScore(const ScorePlan& plan, v1::ClassScore& out) {
  out = plan.facts;
  out.set_slope(plan.calibration.slope);
  out.set_intercept(plan.calibration.intercept);
  Append(plan.calibration.covariate_weights, out.mutable_covariate_weights());
}

// `scores` is [output][bag], out of fold.
template <typename Message>
void WriteRankingFigures(const Findings& findings,
                         const std::vector<std::span<const double>>& scores, Message& out) {
  Mean correlation;
  Mean auc;
  for (size_t output = 0; output < scores.size(); ++output) {
    correlation.Add(findings.syllabus.Correlate(output, scores[output]));
    if (!findings.targets.yes_or_no()) continue;
    std::vector<uint8_t> positive;
    for (const double value : findings.targets.Values(output, findings.bags))
      positive.push_back(value == 1);
    const std::span<const uint8_t> known = findings.syllabus.known(output);
    auc.Add(Ranking(scores[output], positive)
                .Measure(std::vector<uint32_t>(known.begin(), known.end()))
                .auc);
  }
  out.set_inner_correlation(*correlation.Get());
  if (auc.Get()) out.set_inner_auc(*auc.Get());
}

// Only classes have one.
template <typename Message>
void WriteAccuracy(const Findings& findings, const Link& link,
                   const std::vector<std::span<const double>>& scores, Message& out) {
  const Classes& classes = findings.targets.classes();
  if (classes.names.empty()) return;
  Mean accuracy;
  for (size_t bag = 0; bag < findings.bags.size(); ++bag) {
    std::vector<double> own;
    own.reserve(scores.size());
    for (const std::span<const double> score : scores) own.push_back(score[bag]);
    accuracy.Add(link.Answer(std::move(own)).label == classes.of_bag[findings.bags[bag]]);
  }
  out.set_inner_accuracy(*accuracy.Get());
}

void WriteCounts(const DataSet& data, const Findings& findings, v1::ModelData& model) {
  v1::ModelCard& card = *model.mutable_card();
  const Targets& targets = findings.targets;
  card.set_dataset_id(data.id());
  card.set_bags(findings.bags.size());
  card.set_instances(data.CountInstances(findings.bags));
  card.set_events(targets.CountEvents(findings.bags));
  if (data.grouped()) card.set_groups(data.CountGroups(findings.bags));
  if (targets.classes().names.size() == 2) {
    card.add_class_bags(std::ranges::count(targets.Values(0, findings.bags), 0.0));
  }
  for (size_t output = 0; targets.yes_or_no() && output < targets.outputs(); ++output) {
    card.add_class_bags(std::ranges::count(targets.Values(output, findings.bags), 1.0));
  }
  for (const v1::ClassScore& score : model.scores()) {
    size_t points = 0;
    for (const v1::MemberData& member : score.members()) {
      points += member.jc2mil().weights_size() + member.misboost().beta0_size();
    }
    card.add_members(score.members_size());
    card.add_points(points);
  }
}

}  // namespace

absl::StatusOr<v1::ModelData> FinishModel(const Findings& findings, const TrainingSplit& split,
                                          const std::vector<ScorePlan>& plans,
                                          const v1::ModelSignature& signature,
                                          const v1::TrainingSettings& settings, Progress progress) {
  v1::ModelData model;
  *model.mutable_signature() = signature;
  std::vector<std::pair<size_t, const ScorePlan::Part*>> parts;
  std::vector<std::vector<double>> out_of_fold;
  for (size_t output = 0; output < plans.size(); ++output) {
    WriteScore(plans[output], *model.add_scores());
    for (const ScorePlan::Part& part : plans[output].parts) parts.emplace_back(output, &part);
    if (!plans[output].calibration.fitted.empty())
      out_of_fold.push_back(plans[output].calibration.fitted);
  }
  std::vector<std::vector<Member>> members(parts.size());
  MILSERVE_RETURN_IF_ERROR(ParallelFor(parts.size(), [&](size_t i) {
    MILSERVE_ASSIGN_OR_RETURN(members[i], MembersOf(*parts[i].second, parts[i].first, findings,
                                                    split, progress.Part(1.0 / parts.size())));
    return absl::OkStatus();
  }));
  std::vector<const v1::Preprocessing*> preprocessings;
  std::vector<const v1::SharedPart*> shared;
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto [output, part] = parts[i];
    const Preprocessor& preprocessor =
        *split.workspace(part->source->candidate.preprocess).model_preprocessor();
    for (Member& member : members[i]) {
      v1::MemberData& out = *model.mutable_scores(output)->add_members() = std::move(member.data);
      out.set_weight(part->weight / members[i].size());
      if (part->instance_weight)
        out.set_instance_weight(*part->instance_weight / members[i].size());
      out.set_far_weight(part->far_weight / members[i].size());
      out.set_preprocessing(
          Intern(preprocessor.data(), preprocessings, *model.mutable_preprocessings()));
      for (const auto& own : member.shared)
        out.add_shared(Intern(*own, shared, *model.mutable_shared()));
    }
  }
  if (findings.targets.classes().names.size() == 2) {
    model.mutable_signature()->set_witness_class(signature.classes(!plans.front().witnesses_lower));
  }
  const auto [least, most] = std::ranges::minmax(split.views(), {}, &BagView::rows);
  model.mutable_bag_sizes()->set_least(least.rows());
  model.mutable_bag_sizes()->set_most(most.rows());
  FitLink(findings.targets, findings.bags, settings, out_of_fold, model);
  return model;
}

absl::Status WriteCard(const DataSet& data, const Findings& findings,
                       const std::vector<ScorePlan>& plans, v1::ModelData& model) {
  WriteCounts(data, findings, model);
  MILSERVE_ASSIGN_OR_RETURN(const ModelPtr loaded, Model::Create(model));
  const Link& link = loaded->link();
  v1::ModelCard& card = *model.mutable_card();
  for (const BagScan* scan : loaded->bag_scans()) {
    card.set_work_per_instance(card.work_per_instance() + scan->work_per_row());
  }
  for (const ScorePlan& plan : plans) {
    if (!plan.instance_range) continue;
    *card.add_instance_score_ranges() = *plan.instance_range;
    card.add_evidence(plan.facts.evidence());
  }
  std::vector<std::span<const double>> scores(plans.size());
  for (const Validated& source : findings.candidates) {
    v1::Candidate& candidate = *card.add_candidates();
    candidate.set_description(source.candidate.Describe());
    for (const ScorePlan& plan : plans) {
      const auto part = std::ranges::find(plan.parts, &source, &ScorePlan::Part::source);
      if (part == plan.parts.end()) continue;
      candidate.set_weight(candidate.weight() + part->share / plans.size());
      candidate.set_instance_weight(candidate.instance_weight() +
                                    part->instance_share / plans.size());
    }
    if (source.held_out.empty()) return absl::OkStatus();
    for (size_t k = 0; k < plans.size(); ++k) scores[k] = source.held_out[k].scores;
    WriteRankingFigures(findings, scores, candidate);
    // Only the papers' candidates give log-odds before they are calibrated.
    if (card.settings().recipe() == v1::RECIPE_PAPER)
      WriteAccuracy(findings, link, scores, candidate);
  }
  for (size_t k = 0; k < plans.size(); ++k) scores[k] = plans[k].calibration.fitted;
  WriteRankingFigures(findings, scores, card);
  WriteAccuracy(findings, link, scores, card);
  return absl::OkStatus();
}

}  // namespace milserve
