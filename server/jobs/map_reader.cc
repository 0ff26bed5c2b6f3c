#include "server/jobs/map_reader.h"

#include <algorithm>
#include <unordered_map>

#include "core/base/status.h"
#include "core/base/text.h"
#include "server/jobs/kept_evidence.h"

namespace milserve::server {
namespace {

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

struct MapReader::Index {
  std::string job;
  v1::EvaluationReport report;
  // Without their predictions.
  std::vector<v1::SplitResult> folds = {};
  // By a bag's id, its fold and its position in the data set.
  std::unordered_map<std::string, std::pair<uint32_t, uint32_t>> places = {};
};

absl::StatusOr<std::shared_ptr<const MapReader::Index>> MapReader::IndexOf(const Store& store,
                                                                           const v1::Job& job) {
  constexpr size_t kMostJobs = 4;
  std::unique_lock lock(mutex_);
  const auto known = std::ranges::find(recent_, job.id(), &Index::job);
  if (known != recent_.end()) return *known;
  lock.unlock();
  MILSERVE_ASSIGN_OR_RETURN(const v1::Job whole, store.jobs().Get(job.id()));
  const v1::EvaluationReport& report = whole.report();
  if (!report.has_heat_maps()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", job.id(), " kept no heat maps; evaluate again and ask for them (keep_heat_maps)"));
  }
  auto index = std::make_shared<Index>(Index{job.id(), report});
  for (int part = 0; part < report.folds_size() && report.folds(part).repeat() <= 1; ++part) {
    MILSERVE_ASSIGN_OR_RETURN(const std::optional<v1::SplitResult> result,
                              store.jobs().ReadResult(job.id(), part));
    if (!result) return absl::NotFoundError(absl::StrCat("job ", job.id(), " has been deleted"));
    for (const v1::HeldOutPrediction& one : result->predictions())
      index->places.try_emplace(one.bag_id(), part, one.bag_index());
    v1::SplitResult& fold = index->folds.emplace_back();
    fold.set_evidence_blob(result->evidence_blob());
    *fold.mutable_heat_maps() = result->heat_maps();
  }
  lock.lock();
  recent_.push_front(index);
  recent_.resize(std::min(recent_.size(), kMostJobs));
  return index;
}

absl::StatusOr<v1::HeatMap> MapReader::Read(const Store& store, const v1::Job& job,
                                            const std::string& bag_id,
                                            const std::string& class_name) {
  MILSERVE_ASSIGN_OR_RETURN(const auto index, IndexOf(store, job));
  const v1::EvaluationReport& report = index->report;
  const auto lacking = [&](const std::string& which, const std::string& advice) {
    return absl::NotFoundError(
        absl::StrCat("job ", job.id(), " has no heat map of ", which, "; ", advice));
  };
  const auto place = index->places.find(bag_id);
  if (place == index->places.end())
    return lacking("a bag " + Quote(bag_id),
                   "it has those of the bags that its first repeat tested");
  const auto [part, bag] = place->second;
  const v1::SplitResult& fold = index->folds[part];
  MILSERVE_ASSIGN_OR_RETURN(const RecordFile file,
                            RecordFile::Open(store.blobs(), fold.evidence_blob()));
  MILSERVE_ASSIGN_OR_RETURN(std::optional<v1::HeatMap> kept, ReadKeptMap(file, bag, class_name));
  v1::HeatMap map = std::move(kept).value_or(v1::HeatMap());

  const std::string& wanted = class_name.empty() ? report.heat_maps().class_name() : class_name;
  if (HasTwoClasses(report) && map.class_name() != wanted &&
      std::ranges::count(report.classes(), wanted) > 0) {
    TurnHeatMap(fold.heat_maps(), wanted, map);
  }
  if (map.rows() == 0 || (!wanted.empty() && map.class_name() != wanted))
    return lacking(Quote(wanted) + " in bag " + Quote(bag_id),
                   "leave out the class, or give one of the map's class_names");

  if (const std::string& blob = report.population_search().blob(); !blob.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(const RecordFile memberships, RecordFile::Open(store.blobs(), blob));
    v1::HeatMap own;
    MILSERVE_RETURN_IF_ERROR(memberships.Read(bag, own).status());
    map.mutable_populations()->Swap(own.mutable_populations());
  }
  return map;
}

}  // namespace milserve::server
