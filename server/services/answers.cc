#include "server/services/answers.h"

#include <algorithm>
#include <numeric>

#include "core/base/numbers.h"
#include "core/base/status.h"
#include "server/store/datasets/dataset_store.h"

namespace milserve::server {

absl::StatusOr<BagView> ViewInstances(const v1::Instances& instances, const Model& model) {
  if (instances.features() != 0) {
    MILSERVE_RETURN_IF_ERROR(model.CheckWidth(instances.features()));
  } else if (!instances.data().empty() || !instances.values().empty()) {
    return Invalid(
        "`features` is required: set it to the number of columns in each row; the model takes ",
        model.features());
  }
  if (!v1::ElementType_IsValid(instances.type())) return Invalid("its element type is unknown");
  const bool plain = !instances.values().empty();
  if (plain && !instances.data().empty())
    return Invalid("give its features as data or as values, not both");
  const ElementType type = plain ? ElementType::kFloat32 : ToElementType(instances.type());
  const size_t bytes = plain ? instances.values_size() * sizeof(float) : instances.data().size();
  const size_t row_bytes = model.features() * ElementBytes(type);
  if (bytes % row_bytes != 0) {
    return Invalid("its ", 1.0 * bytes / ElementBytes(type), " values are not whole rows of the ",
                   model.features(), " features that the model takes");
  }
  return BagView(
      plain ? static_cast<const void*>(instances.values().data()) : instances.data().data(),
      bytes / row_bytes, model.features(), type);
}

absl::StatusOr<std::optional<size_t>> ClassToExplain(const v1::LocalizeOptions& options,
                                                     const Model& model) {
  if (options.class_name().empty()) return std::nullopt;
  return model.FindClass(options.class_name());
}

void WritePrediction(const Model& model, const std::string& bag_id, const Prediction& result,
                     v1::BagPrediction& out) {
  out.set_bag_id(bag_id);
  if (TaskOf(model.signature()).one_class()) out.set_label(model.link().TargetName(result.label));
  Append(result.probabilities, out.mutable_probabilities());
  for (size_t i = 0; i < result.labels.size(); ++i) {
    if (result.labels[i]) out.add_labels(model.link().TargetName(i));
  }
  if (result.value) out.set_value(*result.value);
  Append(result.interval, out.mutable_interval());
  if (result.risk) {
    out.set_risk(*result.risk);
    out.set_risk_group(*result.risk > model.link().survival().median_risk() ? "high" : "low");
    *out.mutable_survival_times() = model.link().survival().times();
    Append(result.survival, out.mutable_survival());
  }
  out.set_imputed(result.imputed);
  if (result.novelty) out.set_novelty(*result.novelty);
  out.set_status(std::string(result.status));
  for (const size_t i : result.possible) out.add_possible(model.link().TargetName(i));
  // What is out of range says more.
  if (!result.familiar && (result.out_of_range.ok() || !result.novelty)) {
    out.add_warnings(
        "this bag lies far from all training data; check that its features come from the same "
        "encoder, in the same units");
  }
  if (!result.of_size.ok()) out.add_warnings(std::string(result.of_size.message()));
  if (result.imputed > 0) {
    out.add_warnings(absl::StrCat(result.imputed, " missing value",
                                  result.imputed > 1 ? "s were" : " was",
                                  " imputed from the training bags"));
  }
}

void WriteError(const std::string& bag_id, const absl::Status& error, v1::BagPrediction& out) {
  out.set_bag_id(bag_id);
  out.mutable_error()->set_code(absl::StatusCodeToString(error.code()));
  out.mutable_error()->set_message(std::string(error.message()));
}

void WriteSummary(const Model& model, const std::string& bag_id, const Localization& result,
                  size_t top_matches, v1::BagLocalization& out) {
  WritePrediction(model, bag_id, result.classification, *out.mutable_prediction());
  out.set_class_name(model.link().TargetName(result.explained_class));
  out.set_score(result.score);
  out.set_base(result.base);
  if (result.flag_above) {
    out.set_flag_above(*result.flag_above);
    out.set_flagged_share(result.FlaggedShare());
  }
  out.set_evidence(result.evidence);
  for (int i = 0; i < model.signature().covariates_size(); ++i) {
    v1::CovariateTerm& term = *out.add_covariate_terms();
    term.set_name(model.signature().covariates(i).name());
    term.set_contribution(result.covariate_terms[i]);
  }
  for (const Match& match : result.matches) {
    if (top_matches > 0 && static_cast<size_t>(out.matches_size()) == top_matches) break;
    v1::ConceptMatch& entry = *out.add_matches();
    entry.set_member(match.member);
    entry.set_point(match.point);
    entry.set_instance(match.instance);
    entry.set_distance(match.distance);
    entry.set_contribution(match.contribution);
  }
}

std::vector<uint32_t> RankInstances(const Localization& result, size_t top) {
  std::vector<uint32_t> rows(result.instance_scores.size());
  std::iota(rows.begin(), rows.end(), 0);
  const auto rank = [&](uint32_t row) { return std::pair(-result.instance_scores[row], row); };
  if (top > 0 && top < rows.size()) {
    std::ranges::nth_element(rows, rows.begin() + static_cast<ptrdiff_t>(top), {}, rank);
    rows.resize(top);
  }
  std::ranges::sort(rows, {}, rank);
  return rows;
}

void WriteInstances(const Localization& result, std::span<const uint32_t> rows,
                    v1::InstanceEvidence& out) {
  static_assert(static_cast<int>(MilesLabel::kPositive) == v1::MILES_LABEL_POSITIVE &&
                static_cast<int>(MilesLabel::kNegative) == v1::MILES_LABEL_NEGATIVE);
  for (const uint32_t row : rows) {
    out.add_indexes(row);
    out.add_scores(result.instance_scores[row]);
    out.add_contributions(result.contributions[row]);
    if (result.flag_above) out.add_flagged(result.Flagged(row));
    if (!result.labels.empty()) out.add_labels(static_cast<v1::MilesLabel>(result.labels[row]));
  }
}

}  // namespace milserve::server
