#include "server/jobs/kept_evidence.h"

#include <algorithm>
#include <map>
#include <optional>

#include "core/bags/limits.h"
#include "core/base/numbers.h"
#include "core/base/status.h"
#include "core/evaluation/instance_types.h"
#include "server/jobs/instance_details.h"

namespace milserve::server {
namespace {

uint64_t HeatMapKey(uint64_t bag) { return 2 * bag; }
uint64_t TypeSumsKey(uint64_t bag) { return 2 * bag + 1; }

v1::HeatMap MakeHeatMap(const Model& model, const v1::HeldOutPrediction& prediction,
                        const Localization& found, v1::InstanceDetails details) {
  v1::HeatMap map;
  map.set_bag_id(prediction.bag_id());
  map.set_fold(prediction.fold());
  map.set_class_name(model.link().TargetName(found.explained_class));
  map.set_score(found.score);
  map.set_base(found.base);
  if (found.flag_above) map.set_flag_above(*found.flag_above);
  if (found.opposite_flag_above) map.set_opposite_flag_above(*found.opposite_flag_above);
  map.set_evidence(found.evidence);
  Append(found.instance_scores, map.mutable_scores());
  Append(found.contributions, map.mutable_contributions());
  map.set_rows(found.instance_scores.size());
  *map.mutable_details() = std::move(details);
  return map;
}

void CountHeatMaps(uint64_t bags, float least, float most, v1::KeptHeatMaps& kept) {
  kept.set_least_score(kept.bags() == 0 ? least : std::min(least, kept.least_score()));
  kept.set_most_score(kept.bags() == 0 ? most : std::max(most, kept.most_score()));
  kept.set_bags(kept.bags() + bags);
}

// Of two classes, each fold's model may find the witnesses in another. The maps of all folds then
// explain the class that most of them do.
v1::KeptHeatMaps JoinHeatMaps(std::span<const v1::SplitResult> results) {
  std::map<std::string, uint64_t> bags;
  for (const v1::SplitResult& result : results)
    bags[result.heat_maps().class_name()] += result.heat_maps().bags();
  v1::KeptHeatMaps all;
  all.set_class_name(
      std::ranges::max_element(bags, {}, [](const auto& one) { return one.second; })->first);
  for (const v1::SplitResult& result : results) {
    const v1::KeptHeatMaps& own = result.heat_maps();
    if (own.bags() == 0) continue;
    if (own.class_name() == all.class_name()) {
      CountHeatMaps(own.bags(), own.least_score(), own.most_score(), all);
    } else {
      CountHeatMaps(own.bags(), -own.most_score(), -own.least_score(), all);
    }
  }
  return all;
}

// Makes a map from the `fold` explain the other of two classes.
void TurnHeatMap(const v1::KeptHeatMaps& fold, const std::string& other, v1::HeatMap& map) {
  map.set_class_name(other);
  map.set_score(-map.score());
  map.set_base(-map.base());
  for (auto& score : *map.mutable_scores()) score = -score;
  for (auto& contribution : *map.mutable_contributions()) contribution = -contribution;
  const auto own = map.has_flag_above() ? std::optional(map.flag_above()) : std::nullopt;
  map.clear_flag_above();
  // Jobs of 0.2.0 have one cut-off for the whole fold.
  if (fold.has_opposite_flag_above()) map.set_flag_above(fold.opposite_flag_above());
  if (map.has_opposite_flag_above()) map.set_flag_above(map.opposite_flag_above());
  if (own) map.set_opposite_flag_above(*own);
}

}  // namespace

absl::Status KeepEvidence(const Blobs& blobs, const v1::EvidenceOptions& options,
                          const Model& model, const DataSet& data, const Targets& targets,
                          v1::SplitResult& result, Progress progress) {
  if (!options.keep_heat_maps() && options.instance_details_id().empty()) return absl::OkStatus();
  std::optional<RecordFile> upload;
  if (!options.instance_details_id().empty()) {
    MILSERVE_ASSIGN_OR_RETURN(upload, RecordFile::Open(blobs, options.instance_details_id()));
  }
  std::optional<size_t> explained;
  if (!options.heat_map_target().empty()) {
    MILSERVE_ASSIGN_OR_RETURN(explained, model.FindClass(options.heat_map_target()));
  }
  MILSERVE_ASSIGN_OR_RETURN(RecordWriter writer, RecordWriter::Begin(blobs));
  for (const v1::HeldOutPrediction& prediction : result.predictions()) {
    const uint32_t bag = prediction.bag_index();
    const auto explain = [&](std::optional<size_t> target) {
      return Localize(model, data.bag(bag).instances, target, progress, CovariatesOf(data, bag));
    };
    v1::InstanceDetails details;
    if (upload) {
      MILSERVE_ASSIGN_OR_RETURN(details, ReadDetails(*upload, data, bag));
    }
    if (!details.types().empty()) {
      v1::TypeSums sums;
      for (const size_t target : ContrastedTargets(targets)) {
        MILSERVE_ASSIGN_OR_RETURN(const Localization found, explain(target));
        AddTypeSums(details, found, sums);
      }
      MILSERVE_RETURN_IF_ERROR(writer.Add(TypeSumsKey(bag), sums));
    }
    if (!options.keep_heat_maps()) continue;
    MILSERVE_ASSIGN_OR_RETURN(const Localization found, explain(explained));
    const auto [least, most] = std::ranges::minmax(found.instance_scores);
    v1::KeptHeatMaps& kept = *result.mutable_heat_maps();
    if (kept.bags() == 0 && (explained || model.scores().size() == 1))
      kept.set_class_name(model.link().TargetName(found.explained_class));
    CountHeatMaps(1, least, most, kept);
    MILSERVE_RETURN_IF_ERROR(
        writer.Add(HeatMapKey(bag), MakeHeatMap(model, prediction, found, std::move(details))));
  }
  MILSERVE_ASSIGN_OR_RETURN(*result.mutable_evidence_blob(), std::move(writer).Finish());
  return absl::OkStatus();
}

absl::Status SumUpEvidence(const Blobs& blobs, const DataSet& data, const Targets& targets,
                           std::span<const v1::SplitResult> results, v1::EvaluationReport& report,
                           Progress progress) {
  if (std::ranges::any_of(results, &v1::SplitResult::has_heat_maps))
    *report.mutable_heat_maps() = JoinHeatMaps(results);
  BagIndexes typed;
  std::vector<v1::TypeSums> sums;
  for (const v1::SplitResult& result : results) {
    if (result.evidence_blob().empty()) continue;
    MILSERVE_ASSIGN_OR_RETURN(const RecordFile file,
                              RecordFile::Open(blobs, result.evidence_blob()));
    for (const v1::HeldOutPrediction& prediction : result.predictions()) {
      v1::TypeSums own;
      MILSERVE_ASSIGN_OR_RETURN(const bool found,
                                file.Read(TypeSumsKey(prediction.bag_index()), own));
      if (!found) continue;
      typed.push_back(prediction.bag_index());
      sums.push_back(std::move(own));
    }
  }
  if (report.findings_withheld()) {
    report.set_findings_withheld(!typed.empty() || results.front().has_feature_findings());
    return absl::OkStatus();
  }
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<v1::TypeContrast> contrasts,
                            ContrastTypes(data, targets, typed, sums, progress));
  Append(contrasts, report.mutable_type_contrasts());
  return absl::OkStatus();
}

absl::StatusOr<v1::HeatMap> ReadHeatMap(const Store& store, const v1::Job& job,
                                        const std::string& bag_id) {
  if (!job.report().has_heat_maps()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", job.id(), " kept no heat maps; evaluate again and ask for them (keep_heat_maps)"));
  }
  for (int64_t part = 0;; ++part) {
    MILSERVE_ASSIGN_OR_RETURN(const std::optional<v1::SplitResult> result,
                              store.jobs().ReadResult(job.id(), part));
    if (!result || result->evidence_blob().empty()) break;
    const auto prediction = std::ranges::find_if(
        result->predictions(), [&](const auto& one) { return one.bag_id() == bag_id; });
    if (prediction == result->predictions().end()) continue;
    MILSERVE_ASSIGN_OR_RETURN(const RecordFile file,
                              RecordFile::Open(store.blobs(), result->evidence_blob()));
    v1::HeatMap map;
    MILSERVE_ASSIGN_OR_RETURN(const bool found,
                              file.Read(HeatMapKey(prediction->bag_index()), map));
    if (!found) continue;
    const std::string& wanted = job.report().heat_maps().class_name();
    if (result->heat_maps().class_name() != wanted) TurnHeatMap(result->heat_maps(), wanted, map);
    return map;
  }
  return absl::NotFoundError(
      absl::StrCat("job ", job.id(), " has no heat map of a bag '", bag_id.substr(0, kMaxTextBytes),
                   "'; it has those of the bags that its first repeat tested"));
}

}  // namespace milserve::server
