#include "client/cli/commands/kept_maps.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "client/cli/commands/commands.h"
#include "client/cli/print/console.h"
#include "client/cli/print/instance_output.h"
#include "client/cli/print/job_output.h"
#include "client/cpp/heat_maps.h"
#include "client/report/answers.h"
#include "client/report/figures.h"
#include "client/report/instance_details.h"
#include "client/report/pages.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

// With the `top` instances, best first.
v1::BagLocalization RankInstances(const v1::HeatMap& map, size_t top) {
  v1::BagLocalization bag;
  bag.set_class_name(map.class_name());
  bag.set_score(map.score());
  bag.set_base(map.base());
  bag.set_evidence(map.evidence());
  if (map.has_flag_above()) {
    bag.set_flag_above(map.flag_above());
    const auto flagged =
        std::ranges::count_if(map.scores(), [&](float score) { return score > map.flag_above(); });
    bag.set_flagged_share(1.0 * flagged / map.scores_size());
  }
  std::vector<int> rows(map.scores_size());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, std::greater(), [&](int row) { return map.scores(row); });
  rows.resize(std::min(top, rows.size()));
  v1::InstanceEvidence& evidence = *bag.mutable_instances();
  for (const int row : rows) {
    evidence.add_indexes(row);
    evidence.add_scores(map.scores(row));
    evidence.add_contributions(map.contributions(row));
    if (map.has_flag_above()) evidence.add_flagged(map.scores(row) > map.flag_above());
  }
  return bag;
}

}  // namespace

std::vector<std::string> BagsWithMaps(std::span<const v1::HeldOutPrediction> predictions) {
  std::map<uint32_t, std::string> by_position;
  for (const v1::HeldOutPrediction& bag : predictions) {
    if (bag.repeat() <= 1) by_position.emplace(bag.bag_index(), bag.bag_id());
  }
  std::vector<std::string> ids;
  ids.reserve(by_position.size());
  for (auto& [position, id] : by_position) ids.push_back(std::move(id));
  return ids;
}

absl::StatusOr<std::vector<v1::HeatMap>> FetchHeatMaps(const Client& client,
                                                       const std::string& job_id,
                                                       std::span<const std::string> bags,
                                                       size_t most_instances,
                                                       const std::string& class_name) {
  ProgressBar bar("Fetching heat maps");
  std::vector<v1::HeatMap> maps;
  size_t instances = 0;
  for (const std::string& bag : bags) {
    MILSERVE_ASSIGN_OR_RETURN(v1::HeatMap map, client.GetHeatMap(job_id, bag, class_name));
    instances += map.rows();
    if (instances > most_instances) break;
    maps.push_back(std::move(map));
    bar.Show(static_cast<double>(maps.size()) / bags.size());
  }
  return maps;
}

absl::StatusOr<bool> AddFurtherMaps(const Client& client, const v1::Job& job,
                                    std::span<const v1::HeldOutPrediction> predictions,
                                    std::vector<v1::HeatMap>& maps) {
  using BagAndClass = std::pair<std::string, std::string>;
  const auto& classes = job.report().classes();
  std::set<BagAndClass> truths;
  for (const v1::HeldOutPrediction& bag : predictions) {
    for (int i = 0; i < classes.size(); ++i) {
      if (i < bag.truth_size() ? bag.truth(i) == 1 : std::cmp_equal(bag.true_class(), i))
        truths.emplace(bag.bag_id(), classes[i]);
    }
  }
  std::vector<BagAndClass> wanted;
  size_t instances = 0;
  for (const v1::HeatMap& map : maps) {
    instances += map.rows();
    for (const std::string& name : map.class_names()) {
      if (name != map.class_name()) wanted.emplace_back(map.bag_id(), name);
    }
  }
  std::ranges::stable_partition(wanted,
                                [&](const BagAndClass& one) { return truths.contains(one); });
  ProgressBar bar("Fetching further maps");
  for (size_t i = 0; i < wanted.size(); ++i) {
    MILSERVE_ASSIGN_OR_RETURN(v1::HeatMap map,
                              client.GetHeatMap(job.id(), wanted[i].first, wanted[i].second));
    instances += (map.rows() + 1) / 2;
    if (instances > kMaxPageInstances) return false;
    map.clear_details();
    map.clear_populations();
    // A copy has no room left over from what was cleared.
    maps.push_back(map);
    bar.Show(static_cast<double>(i + 1) / wanted.size());
  }
  return true;
}

absl::Status ShowHeatMaps(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const v1::Job job, client.GetJob(arguments.name));
  const v1::EvaluationReport& report = job.report();
  if (!report.has_heat_maps()) {
    return absl::FailedPreconditionError(
        "the job has no heat maps; an evaluation keeps them with --heat-maps, once it has "
        "succeeded");
  }
  std::vector<std::string> ids = arguments.bags;
  if (ids.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(const auto predictions, client.ReadPredictions(job.id()));
    ids = BagsWithMaps(predictions);
  }
  MILSERVE_ASSIGN_OR_RETURN(std::vector<v1::HeatMap> maps,
                            FetchHeatMaps(client, job.id(), ids, kAllInstances, arguments.target));
  const size_t top = InstancesToGive(arguments);
  BagCollection data;
  v1::LocalizeResponse answer;
  answer.set_task(report.outcome().task());
  *answer.mutable_classes() = report.classes();
  std::vector<std::string> folds;
  Memberships memberships;
  if (report.has_population_search()) memberships.search = &report.population_search();
  // The report has the range of the maps that the job chose.
  double least = arguments.target.empty() ? report.heat_maps().least_score() : 0;
  double most = arguments.target.empty() ? report.heat_maps().most_score() : 0;
  for (v1::HeatMap& held : maps) {
    const v1::HeatMap map = std::move(held);
    data.bags.push_back(BagOfHeatMap(map));
    *answer.add_bags() = RankInstances(map, top);
    folds.push_back(map.fold());
    memberships.bits.emplace_back(map.populations().begin(), map.populations().end());
    if (!arguments.target.empty()) {
      least = std::min<double>(least, std::ranges::min(map.scores()));
      most = std::max<double>(most, std::ranges::max(map.scores()));
    }
    if (!map.details().types().empty()) data.roles.instance_type = map.details().type_column();
  }

  MILSERVE_ASSIGN_OR_RETURN(const std::vector<SlideExport> slides, PlanSlideFiles(data, arguments));
  const auto scale_of = [&](const SlideExport&) { return ColourScale::Between(least, most); };
  MILSERVE_RETURN_IF_ERROR(
      WriteInstanceFiles(data, answer, slides, scale_of, arguments, memberships));
  for (size_t i = 0; PrintsInstances(arguments) && i < folds.size(); ++i) {
    PrintEvidence({data, answer, i, memberships},
                  absl::StrCat(answer.bags(i).class_name(), ", held out in fold ", folds[i]), top);
  }
  const std::vector<std::string> warnings = WarningsOf(job);
  if (arguments.json) {
    PrintJson([&](JsonWriter& json) {
      WriteOutcome(report.outcome(), report.classes(), json.Field("id", job.id()));
      WriteProvenance(report.provenance(), json.Key("provenance"));
      json.Key("warnings").Values(warnings);
      if (!data.roles.instance_type.empty()) json.Field("instance_type", TypeKey(data));
      json.Key("bags").Objects(data.bags, [&](const Bag& bag) {
        const size_t i = &bag - data.bags.data();
        WriteEvidence({data, answer, i, memberships}, top,
                      json.Field("bag_id", bag.id).Field("fold", folds[i]));
      });
    });
  }
  Warn(warnings);
  return absl::OkStatus();
}

}  // namespace milserve::client
