#include "core/outcome/classes.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "core/bags/limits.h"
#include "core/base/listing.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/conventions/polarity.h"

namespace milserve {
namespace {

template <typename Names>
size_t PositionOf(const Names& names, const std::string& name) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, ValueKey(name), ValueKey);
  return found - names.begin();
}

absl::StatusOr<std::vector<std::string>> KnownLabels(const DataSet& data) {
  std::vector<std::string> labels;
  std::vector<std::string> unknown;
  for (size_t i = 0; i < data.size(); ++i) {
    labels.push_back(data.bag(i).label);
    if (MeansMissing(labels.back())) unknown.push_back(data.bag(i).id + ": " + labels.back());
  }
  if (unknown.empty()) return UnifySpellings(labels);
  return Invalid("the labels of ", unknown.size(), " bags stand for a missing value (",
                 Listed(unknown), "); leave those bags out, or rename the class if it is one");
}

}  // namespace

absl::StatusOr<Classes> Classes::Find(const DataSet& data, const std::string& positive) {
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<std::string> labels, KnownLabels(data));
  const std::set<std::string> distinct(labels.begin(), labels.end());
  if (distinct.size() < 2) {
    return Invalid("every bag has the label '", labels.front(),
                   "', in one spelling or another; training needs at least two classes");
  }
  if (distinct.size() > kMaxClasses) {
    return Invalid("the bags have ", distinct.size(), " classes and the limit is ", kMaxClasses,
                   "; check that the label column is the right one, or ask for regression");
  }
  Classes classes{.names = {distinct.begin(), distinct.end()}};
  std::vector<std::string>& names = classes.names;
  if (names.size() == 2) {
    const std::optional<size_t> chosen =
        positive.empty() ? UsualPositive(names[0], names[1]) : PositionOf(names, positive);
    if (chosen == 2) {
      return Invalid("the positive class '", positive.substr(0, kMaxTextBytes), "' is neither '",
                     names[0], "' nor '", names[1], "'");
    }
    classes.arbitrary = !chosen;
    if (chosen.value_or(LastClass(names[0], names[1])) == 0) std::swap(names[0], names[1]);
  } else if (!positive.empty()) {
    return Invalid("a positive class needs two classes, but the bags have ", names.size());
  }
  for (const std::string& label : labels) classes.of_bag.push_back(PositionOf(names, label));
  return classes;
}

absl::StatusOr<Classes> Classes::OfModel(const DataSet& data, const v1::ModelSignature& model) {
  Classes classes{.names = {model.classes().begin(), model.classes().end()},
                  .arbitrary = model.positive_is_arbitrary()};
  for (size_t i = 0; i < data.size(); ++i) {
    const absl::StatusOr<size_t> index = FindClass(model, data.bag(i).label);
    MILSERVE_RETURN_IF_ERROR(Within(index.status(), "bag '", data.bag(i).id, "'"));
    classes.of_bag.push_back(*index);
  }
  return classes;
}

absl::StatusOr<size_t> FindClass(const v1::ModelSignature& model, const std::string& name) {
  const auto& names = model.classes().empty() ? model.outcome().names() : model.classes();
  const size_t index = PositionOf(names, name);
  if (index < static_cast<size_t>(names.size())) return index;
  const bool classes = TaskOf(model).one_class();
  return Invalid("the model has no ", classes ? "class '" : "target '",
                 name.substr(0, kMaxTextBytes), "'; its ", classes ? "classes" : "targets",
                 " are '", absl::StrJoin(names, "', '"), "'");
}

}  // namespace milserve
