#include "client/readers/study/labels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/strip.h"
#include "client/cpp/text.h"
#include "client/readers/io/numbers.h"
#include "client/readers/limits.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

using ClassSizes = std::map<std::string, size_t>;

ClassSizes CountClasses(const BagCollection& data) {
  ClassSizes classes;
  for (const Bag& bag : data.bags) {
    if (!bag.label.empty()) ++classes[bag.label];
  }
  return classes;
}

// Labels such as "high grade" and "high_grade", "normal." and "normal", or "1,0" and "1", may or
// may not be one class.
absl::Status RefuseLookAlikeClasses(const ClassSizes& classes) {
  std::map<std::string, std::string> first_spellings;
  for (const auto& [label, bags] : classes) {
    std::string key = NameKey(TextKey(label));
    std::ranges::replace(key, ',', '.');
    key.erase(key.find_last_not_of(".;") + 1);
    const auto [first, is_new] = first_spellings.emplace(ValueKey(key), label);
    if (is_new) continue;
    return Invalid("the labels ", Quote(first->second), " and ", Quote(label), " look like one ",
                   "class; spell them alike, or give two classes clearly different names");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status UnifyLabels(BagCollection& data) {
  std::vector<std::string> written;
  written.reserve(data.bags.size());
  for (Bag& bag : data.bags) written.push_back(std::move(bag.label));
  const std::vector<std::string> unified = UnifySpellings(written);
  std::map<std::string, std::set<std::string>> spellings;
  for (size_t i = 0; i < data.bags.size(); ++i) {
    data.bags[i].label = unified[i];
    if (unified[i].empty()) continue;
    spellings[unified[i]].insert(written[i]);
  }
  const ClassSizes classes = CountClasses(data);
  if (classes.size() > kMaxClasses) {
    return Invalid("the labels in ", Quote(data.roles.label), " name more than the limit of ",
                   kMaxClasses, " classes; check --label-column");
  }
  for (const auto& [label, all] : spellings) {
    if (all.size() == 1) continue;
    data.warnings.push_back(absl::StrCat("the labels ",
                                         QuotedList(std::vector(all.begin(), all.end())),
                                         " are read as one class, ", Quote(label)));
  }
  return RefuseLookAlikeClasses(classes);
}

absl::Status RefuseMeasurements(const BagCollection& data) {
  constexpr size_t kMostFractions = 4;
  constexpr size_t kMostScatteredCodes = 10;
  std::set<double> numbers;
  size_t words = 0;
  for (const auto& [label, bags] : CountClasses(data)) {
    const absl::string_view digits = Trim(absl::StripSuffix(label, "%"));
    std::optional<double> number = ParseDouble(digits);
    if (!number) number = ParseDouble(digits, ',');
    if (number && std::isfinite(*number)) {
      numbers.insert(*number);
    } else {
      ++words;
    }
  }
  // A few words, such as "<0.1", may stand among measurements.
  if (numbers.size() <= std::max(kMostFractions, 4 * words)) return absl::OkStatus();
  const double low = *numbers.begin();
  const double high = *numbers.rbegin();
  const bool whole = std::ranges::all_of(numbers, [](double x) { return x == std::trunc(x); });
  const bool counted = (low == 0 || low == 1) && high - low < 1.1 * numbers.size();
  if (whole && (counted || numbers.size() <= kMostScatteredCodes)) return absl::OkStatus();
  return Invalid(
      "the labels in ", Quote(data.roles.label), " look like measurements: ", numbers.size(),
      " different numbers from ", low, " to ", high,
      ". Add --task regression to predict the number, or --task classes if each is a ", "class");
}

absl::Status RefuseLoneClasses(const BagCollection& data) {
  const ClassSizes classes = CountClasses(data);
  std::vector<std::string> lone;
  for (const auto& [label, bags] : classes) {
    if (bags == 1) lone.push_back(label);
  }
  if (classes.size() <= 2 || lone.empty()) return absl::OkStatus();
  return Invalid("only one bag has the label ", QuotedList(lone),
                 ", too few to learn a class from; ", "correct its spelling, or leave the bag out");
}

void WarnOfOneClass(BagCollection& data) {
  const ClassSizes classes = CountClasses(data);
  if (classes.size() != 1) return;
  data.warnings.push_back(absl::StrCat("the only class is ", Quote(classes.begin()->first),
                                       "; training needs at least two"));
}

}  // namespace milserve::client
