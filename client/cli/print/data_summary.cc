#include "client/cli/print/data_summary.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "client/cli/commands/inputs.h"
#include "client/cli/flags/settings.h"
#include "client/cli/print/console.h"
#include "client/cli/print/job_output.h"
#include "client/report/answers.h"
#include "client/report/message_json.h"
#include "core/bags/extraction.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/bag_sizes.h"
#include "core/conventions/feature_behaviour.h"

namespace milserve::client {
namespace {

std::vector<std::pair<std::string, std::string>> PlayedRoles(const ColumnRoles& all) {
  std::vector<std::pair<std::string, std::string>> roles = {
      {"bag", all.bag},
      {"label", all.label},
      {"time", all.time},
      {"event", all.event},
      {"censored", all.censored},
      {"group", all.group},
      {"slide", all.slide},
      {"instance_id", all.instance_id},
      {"instance_type", all.instance_type},
      {"instance_label", all.instance_label},
      {"coords", absl::StrJoin(all.position, ",")},
      {"section", all.section}};
  std::erase_if(roles, [](const auto& role) { return role.second.empty(); });
  return roles;
}

struct Summary {
  Summary(const BagCollection& data, const std::vector<size_t>& constant) {
    std::set<std::string> group_ids;
    for (const Bag& bag : data.bags) {
      sizes.push_back(bag.rows);
      if (!bag.label.empty()) ++classes[bag.label];
      if (!bag.group.empty()) group_ids.insert(bag.group);
    }
    groups = group_ids.size();
    std::ranges::sort(sizes);
    for (const size_t feature : constant) {
      constant_features.push_back(data.feature_names.empty() ? data.DescribeFeature(feature)
                                                             : data.feature_names[feature]);
    }
  }

  double MedianSize() const {
    return (sizes[(sizes.size() - 1) / 2] + sizes[sizes.size() / 2]) / 2.0;
  }

  std::string SizesText() const {
    if (sizes.front() == sizes.back()) return absl::StrCat(sizes.front(), " in each bag");
    return absl::StrCat(sizes.front(), " to ", sizes.back(), " in a bag, median ",
                        ExactText(MedianSize()));
  }

  std::vector<size_t> sizes;
  std::map<std::string, size_t> classes;
  size_t groups = 0;
  std::vector<std::string> constant_features;
};

// The known values of one label, measurement or time.
struct TargetSummary {
  std::string name;
  size_t bags = 0;
  size_t ones = 0;
  double low = INFINITY;
  double high = -INFINITY;
};

std::vector<TargetSummary> SummarizeTargets(const BagCollection& data) {
  std::vector<TargetSummary> targets;
  for (const std::string& name : data.outcome.names()) {
    TargetSummary target{name};
    for (const Bag& bag : data.bags) {
      const double value = bag.values[targets.size()];
      if (std::isnan(value)) continue;
      ++target.bags;
      target.ones += value == 1 ? 1 : 0;
      target.low = std::min(target.low, value);
      target.high = std::max(target.high, value);
    }
    targets.push_back(target);
  }
  return targets;
}

// Empty for a covariate of numbers.
std::vector<std::string> CategoriesOf(const BagCollection& data, size_t covariate) {
  std::vector<std::string> known;
  for (const Bag& bag : data.bags) {
    if (!bag.covariates[covariate].empty()) known.push_back(bag.covariates[covariate]);
  }
  const auto is_number = [](const std::string& text) { return NumberOf(text).has_value(); };
  if (!data.covariates[covariate].categorical() && std::ranges::all_of(known, is_number)) return {};
  known = UnifySpellings(known);
  const std::set distinct(known.begin(), known.end());
  return {distinct.begin(), distinct.end()};
}

void WriteFacts(const BagCollection& data, JsonWriter& json) {
  const TaskKind& task = TaskOf(data.outcome);
  json.Field("task", TaskName(data.outcome.task()));
  if (task.timed())
    json.Field("events", data.events()).Field("event_meaning", data.outcome.event_meaning());
  json.Key("targets").Object([&] {
    for (const TargetSummary& target : SummarizeTargets(data)) {
      json.Key(target.name).Object([&] {
        json.Field("bags", target.bags);
        if (task.labels()) json.Field("positives", target.ones);
        if (!task.labels()) json.Field("min", target.low).Field("max", target.high);
      });
    }
  });
  json.Key("covariates").Objects(data.covariates, [&](const v1::Covariate& covariate) {
    const std::vector<std::string> categories =
        CategoriesOf(data, &covariate - data.covariates.data());
    json.Field("name", covariate.name()).Field("categorical", !categories.empty());
    json.Key("categories").Values(categories);
  });
}

void AddFactRows(const BagCollection& data, std::vector<Row>& rows) {
  const TaskKind& task = TaskOf(data.outcome);
  rows.push_back({"task", TaskName(data.outcome.task())});
  for (const TargetSummary& target : SummarizeTargets(data)) {
    rows.push_back(
        {"outcome " + target.name,
         absl::StrCat(Count(target.bags, "bag"), ", ",
                      task.labels() ? absl::StrCat(target.ones, " with it")
                                    : absl::StrCat("from ", target.low, " to ", target.high))});
  }
  if (task.timed()) rows.push_back({"events", EventsText(data.outcome, data.events())});
  for (size_t i = 0; i < data.covariates.size(); ++i) {
    const std::vector<std::string> categories = CategoriesOf(data, i);
    rows.push_back({"covariate " + data.covariates[i].name(),
                    categories.empty() ? "a number" : "one of " + List(categories)});
  }
}

const char* TypeName(ElementType type) {
  return type == ElementType::kFloat16 ? "float16" : "float32";
}

void WriteSummary(const BagCollection& data, const Summary& summary, JsonWriter& json) {
  json.Field("format", data.format).Field("bags", data.bags.size());
  json.Field("instances", data.instances()).Field("features", data.features);
  json.Field("type", TypeName(data.type)).Field("groups", summary.groups);
  if (!data.encoder.empty()) json.Field("encoder", data.encoder);
  if (data.extraction.ByteSizeLong() > 0)
    json.Key("extraction").Object([&] {
      WriteFields(data.extraction, json, /*left_out=*/{"source"});
    });
  WriteFacts(data, json);
  json.Key("classes").Object([&] {
    for (const auto& [name, count] : summary.classes) json.Field(name, count);
  });
  json.Key("bag_sizes").Object([&] {
    json.Field("min", summary.sizes.front()).Field("median", summary.MedianSize());
    json.Field("max", summary.sizes.back());
  });
  WriteRoles(data.roles, json.Key("columns"));
  json.Key("feature_names").Values(data.feature_names);
  json.Key("constant_features").Values(summary.constant_features);
  json.Key("warnings").Values(data.warnings);
}

void PrintSummary(const BagCollection& data, const Summary& summary) {
  std::vector<Row> rows = {
      {"format", data.format},
      {"bags", absl::StrCat(data.bags.size())},
      {"instances", absl::StrCat(data.instances(), " (", summary.SizesText(), ")")},
      {"features",
       absl::StrCat(data.features, ", ", TypeName(data.type),
                    data.feature_names.empty() ? "" : ": ", List(data.feature_names, 5))}};
  if (!data.encoder.empty()) rows.push_back({"encoder", data.encoder});
  if (const std::string made = DescribeExtraction(data.extraction); !made.empty())
    rows.push_back({"extraction", made});
  if (const double cofactor = data.extraction.arcsinh_cofactor(); cofactor > 0)
    rows.push_back({"default transform", absl::StrCat("arcsinh:", cofactor)});
  if (!summary.constant_features.empty()) {
    rows.push_back({"constant features", List(summary.constant_features, 10)});
  }
  for (const auto& [role, column] : PlayedRoles(data.roles))
    rows.push_back({role + " column", column});
  if (!data.roles.ignored.empty()) rows.push_back({"ignored columns", List(data.roles.ignored)});
  if (summary.groups > 0) rows.push_back({"groups", absl::StrCat(summary.groups)});
  AddFactRows(data, rows);
  for (const auto& [name, count] : summary.classes) {
    rows.push_back({"class " + name, absl::StrCat(Count(count, "bag"), " (",
                                                  (200 * count / data.bags.size() + 1) / 2, "%)")});
  }
  PrintTable(rows);
}

void WarnOfLeaks(const Survey& survey, const std::vector<size_t>& kept, BagCollection& data) {
  std::vector<std::string> leaks;
  for (const size_t feature : survey.leaking_features) {
    if (std::ranges::count(kept, feature) == 0) leaks.push_back(data.DescribeFeature(feature));
  }
  if (leaks.empty()) return;
  const bool one = leaks.size() == 1;
  data.warnings.push_back(absl::StrCat(
      one ? "feature " : "features ", List(leaks), one ? " gives" : " each give",
      " the label away: the classes do not overlap in it. If that is real, say so with --keep; ",
      "otherwise leave it out with --ignore",
      data.feature_names.empty() ? " " + absl::StrJoin(leaks, ",") : ""));
}

// What training would stop at, in the sizes and in the first bags' named features.
absl::Status WarnOfStops(const std::vector<size_t>& kept, BagCollection& data) {
  constexpr size_t kMostBytes = 64 << 20;
  std::deque<std::string> copies;
  std::vector<BagView> views;
  size_t bytes = 0;
  for (const Bag& bag : data.bags) {
    bytes += bag.rows * data.row_bytes();
    if (data.feature_names.empty() || bytes > kMostBytes) break;
    std::string& copy = copies.emplace_back();
    MILSERVE_RETURN_IF_ERROR(data.ReadRows(bag, [&](BagView block) {
      absl::StrAppend(&copy, block.bytes());
      return absl::OkStatus();
    }));
    views.emplace_back(copy.data(), bag.rows, data.features, data.type);
  }
  const std::vector<std::string>& names = data.feature_names;
  for (const absl::Status& stop :
       {RefuseTellingSizes(data.DescribeBags(), data.outcome),
        CheckFeatureBehaviour(views, names, {kept.begin(), kept.end()})}) {
    if (!stop.ok()) data.warnings.emplace_back(stop.message());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Survey> ExamineData(BagCollection& data, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const v1::TrainingSettings settings, ParseSettings(arguments.settings));
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<size_t> kept, KeptFeatures(data, settings));
  MILSERVE_ASSIGN_OR_RETURN(Survey survey, SurveyData(data, arguments));
  WarnOfLeaks(survey, kept, data);
  // After convert, the job itself says so unless it is told otherwise.
  if (arguments.folder.empty()) MILSERVE_RETURN_IF_ERROR(WarnOfStops(kept, data));
  return survey;
}

void PresentData(const BagCollection& data, const Survey& survey, bool as_json) {
  const Summary summary(data, survey.constant_features);
  if (as_json) {
    PrintJson([&](JsonWriter& json) { WriteSummary(data, summary, json); });
  } else {
    PrintSummary(data, summary);
  }
  Warn(data.warnings);
}

void WriteRoles(const ColumnRoles& roles, JsonWriter& json) {
  json.Object([&] {
    for (const auto& [role, column] : PlayedRoles(roles)) json.Field(role, column);
    json.Key("ignored").Values(roles.ignored);
  });
}

}  // namespace milserve::client
