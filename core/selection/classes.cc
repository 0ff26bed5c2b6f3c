#include "core/selection/classes.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "core/bags/limits.h"
#include "core/base/status.h"

namespace milserve {
namespace {

bool IsConventionallyPositive(const std::string& name) {
  const std::string lower = absl::AsciiStrToLower(name);
  double number = 0;
  return lower == "true" || lower == "yes" || lower == "positive" ||
         (absl::SimpleAtod(name, &number) && number == 1);
}

}  // namespace

absl::StatusOr<Classes> Classes::Find(const DataSet& data, const std::string& positive) {
  std::map<std::string, size_t> counts;
  for (size_t i = 0; i < data.size(); ++i) ++counts[data.bag(i).label];
  if (counts.size() < 2) {
    return Invalid("every bag has the label '", counts.begin()->first,
                   "'; training needs at least two classes");
  }
  if (counts.size() > kMaxClasses) {
    return Invalid("the bags have ", counts.size(), " classes and the limit is ", kMaxClasses,
                   "; check that the label column is the right one");
  }
  Classes classes;
  std::vector<std::string>& names = classes.names;
  for (const auto& [name, count] : counts) names.push_back(name);
  if (!positive.empty() && names.size() > 2) {
    return Invalid("a positive class needs two classes, but the bags have ", names.size());
  }
  if (!positive.empty() && !counts.contains(positive)) {
    return Invalid("the positive class '", positive.substr(0, kMaxTextBytes), "' is neither '",
                   names[0], "' nor '", names[1], "'");
  }
  const auto claim = [&](const std::string& name) {
    return std::tuple(name == positive, IsConventionallyPositive(name), data.size() - counts[name]);
  };
  if (names.size() == 2 && claim(names[0]) > claim(names[1])) std::swap(names[0], names[1]);
  for (size_t i = 0; i < data.size(); ++i) {
    classes.of_bag.push_back(std::ranges::find(names, data.bag(i).label) - names.begin());
  }
  return classes;
}

absl::StatusOr<Classes> Classes::OfModel(const DataSet& data, const Model& model) {
  const auto& names = model.signature().classes();
  Classes classes{.names = {names.begin(), names.end()}};
  for (size_t i = 0; i < data.size(); ++i) {
    const absl::StatusOr<size_t> index = model.FindClass(data.bag(i).label);
    MILSERVE_RETURN_IF_ERROR(Within(index.status(), "bag '", data.bag(i).id, "'"));
    classes.of_bag.push_back(*index);
  }
  return classes;
}

std::vector<uint8_t> Classes::Targets(size_t score, std::span<const uint32_t> bags) const {
  const size_t target = names.size() == 2 ? 1 : score;
  std::vector<uint8_t> targets;
  targets.reserve(bags.size());
  for (const uint32_t bag : bags) targets.push_back(of_bag[bag] == target);
  return targets;
}

std::vector<size_t> Classes::Count(std::span<const uint32_t> bags) const {
  std::vector<size_t> counts(names.size());
  for (const uint32_t bag : bags) ++counts[of_bag[bag]];
  return counts;
}

}  // namespace milserve
