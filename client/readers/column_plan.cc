#include "client/readers/column_plan.h"

#include <set>
#include <string>
#include <unordered_map>

#include "client/cpp/text.h"
#include "client/readers/limits.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

absl::Status AskForBagColumn(const Header& header) {
  if (header.named) {
    return Invalid("which column names the bag? None is called bag_id; name one with ",
                   "--bag-column. The columns are ", QuotedList(header.names));
  }
  return Invalid("the table has no header, so which of its ", header.names.size(),
                 " columns is which? Give their positions, from 1, with --bag-column and ",
                 "--label-column");
}

absl::StatusOr<ColumnPlan> FindRoles(const Header& header, const KnownColumns& known,
                                     const ReadOptions& options) {
  ColumnPlan plan;
  MILSERVE_ASSIGN_OR_RETURN(plan.owner, header.Find("--bag-by", options.bag_by));
  MILSERVE_ASSIGN_OR_RETURN(Column bag, header.Find("--bag-column", options.bag_column,
                                                    known.bag ? UsualNames() : kBagNames));
  if (!bag) bag = known.bag;
  if (!bag) std::swap(bag, plan.owner);
  if (!bag) return AskForBagColumn(header);
  plan.bag = *bag;
  MILSERVE_ASSIGN_OR_RETURN(plan.group, header.FindGroup(options));

  std::vector<size_t> candidates = known.label_candidates;
  std::erase_if(candidates, [&](size_t i) { return i == plan.group || i == plan.owner; });
  if (options.labels.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(plan.label, header.FindLabel(options, candidates));
  }
  if (plan.label == plan.bag) {
    return Invalid("column ", Quote(header.Name(bag)), " cannot be both the bag and its label");
  }
  MILSERVE_ASSIGN_OR_RETURN(plan.instance_id,
                            header.Find("--instance-id", options.instance_id, kInstanceIdNames));
  if (!plan.instance_id) plan.instance_id = known.instance_id;
  MILSERVE_ASSIGN_OR_RETURN(
      plan.instance_label,
      header.Find("--instance-label", options.instance_label, kInstanceLabelNames));
  return plan;
}

// A column with the usual name of a role stays out of the features even if another plays it.
bool HasRoleName(const std::string& name) {
  static const auto& keys = *[] {
    auto* all = new std::set<std::string>;
    for (const UsualNames names : std::initializer_list<UsualNames>{
             kBagNames, kLabelNames, kGroupNames, kInstanceIdNames, kInstanceLabelNames}) {
      for (const char* usual : names) all->insert(NameKey(usual));
    }
    return all;
  }();
  return keys.contains(NameKey(name));
}

absl::Status NameFeatures(const Header& header, const ReadOptions& options, ColumnPlan& plan) {
  std::vector<std::string>& names = plan.description.feature_names;
  for (const size_t column : plan.features) names.push_back(header.names[column]);
  if (!options.model_features.empty()) {
    const auto found = FindFeatures(options.model_features, names);
    if (!found.ok()) {
      return Invalid(found.status().message(),
                     names.size() == options.model_features.size()
                         ? ". If its columns are the same under other names, add --by-position"
                         : "");
    }
    std::vector<size_t> columns;
    for (const size_t feature : *found) columns.push_back(plan.features[feature]);
    plan.features = std::move(columns);
    names = options.model_features;
    return absl::OkStatus();
  }
  std::unordered_map<std::string, size_t> seen;
  for (const size_t column : plan.features) {
    MILSERVE_RETURN_IF_ERROR(CheckText("column name", header.names[column]));
    const auto [first, is_new] = seen.emplace(header.names[column], column);
    if (is_new) continue;
    return Invalid("columns ", first->second + 1, " and ", column + 1, " are both named ",
                   Quote(first->first), "; rename one, or add --ignore ", column + 1);
  }
  return absl::OkStatus();
}

std::vector<bool> ColumnsWithRoles(const Header& header, const ColumnPlan& plan) {
  std::vector<bool> used(header.names.size());
  for (const Column column : {Column(plan.bag), plan.label, plan.group, plan.owner,
                              plan.instance_id, plan.instance_label}) {
    if (column) used[*column] = true;
  }
  return used;
}

void DescribeRoles(const Header& header, ColumnPlan& plan) {
  ColumnRoles& roles = plan.description.roles;
  roles.bag = header.Name(plan.owner.value_or(plan.bag));
  if (plan.owner) roles.slide = header.Name(plan.bag);
  roles.label = header.Name(plan.label);
  roles.group = header.Name(plan.group);
  roles.instance_id = header.Name(plan.instance_id);
  roles.instance_label = header.Name(plan.instance_label);
  std::vector<bool> used = ColumnsWithRoles(header, plan);
  for (const size_t column : plan.features) used[column] = true;
  for (size_t column = 0; column < used.size(); ++column) {
    if (!used[column] && !header.IsNameless(column)) roles.ignored.push_back(header.Name(column));
  }
}

}  // namespace

absl::StatusOr<ColumnPlan> PlanColumns(const Header& header, const KnownColumns& known,
                                       const ReadOptions& options) {
  MILSERVE_ASSIGN_OR_RETURN(ColumnPlan plan, FindRoles(header, known, options));
  std::vector<bool> taken = ColumnsWithRoles(header, plan);
  for (const size_t column : known.label_candidates) taken[column] = true;
  for (const Column column : {known.bag, known.instance_id}) {
    if (column) taken[*column] = true;
  }
  for (const std::string& name : options.ignore) {
    MILSERVE_ASSIGN_OR_RETURN(const Column column, header.Find("--ignore", name));
    if (!column) continue;
    taken[*column] = true;
    for (Column* role : {&plan.group, &plan.instance_id, &plan.instance_label}) {
      if (*role == column) role->reset();
    }
  }
  if (options.purpose == Purpose::kPredict)
    plan.label = plan.group = plan.instance_label = Column();

  for (size_t column = 0; column < taken.size(); ++column) {
    if (taken[column] || HasRoleName(header.names[column])) continue;
    (header.IsNameless(column) ? plan.nameless : plan.features).push_back(column);
  }
  if (header.named) MILSERVE_RETURN_IF_ERROR(NameFeatures(header, options, plan));
  MILSERVE_RETURN_IF_ERROR(CheckShape(1, plan.features.size()));
  plan.description.features = plan.features.size();
  plan.description.feature_columns = plan.features;
  DescribeRoles(header, plan);
  return plan;
}

}  // namespace milserve::client
