#include "core/conventions/labels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "core/bags/limits.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve {
namespace {

std::map<std::string, size_t> CountClasses(const TextColumn& labels) {
  std::map<std::string, size_t> classes;
  for (const std::string& label : UnifySpellings(labels.cells)) ++classes[label];
  std::erase_if(classes, [](const auto& one) { return MeansMissing(one.first); });
  return classes;
}

std::string TheLabels(const TextColumn& labels) {
  return labels.name.empty() ? "the labels" : "the labels in " + Quote(labels.name);
}

}  // namespace

absl::Status CheckClassNames(const TextColumn& labels) {
  const std::map<std::string, size_t> classes = CountClasses(labels);
  if (classes.size() > kMaxClasses) {
    return Invalid(TheLabels(labels), " name more than the limit of ", kMaxClasses,
                   " classes; check --label-column");
  }
  // Such as "high grade" and "high_grade", "normal." and "normal", or "1,0" and "1".
  std::map<std::string, std::string> first_spellings;
  for (const auto& [label, bags] : classes) {
    std::string key = NameKey(TextKey(label));
    std::ranges::replace(key, ',', '.');
    key.erase(key.find_last_not_of(".;") + 1);
    // A hyphen is a sign beside a digit or at the end, and between letters only a space.
    for (size_t i = 1; i + 1 < key.size(); ++i) {
      if (key[i] == '-' && absl::ascii_isalpha(key[i - 1]) && absl::ascii_isalpha(key[i + 1]))
        key.erase(i, 1);
    }
    const auto [first, is_new] = first_spellings.emplace(ValueKey(key), label);
    if (is_new) continue;
    return Invalid("the labels ", Quote(first->second), " and ", Quote(label), " look like one ",
                   "class; spell them alike, or give two classes clearly different names");
  }
  return absl::OkStatus();
}

absl::Status RefuseMeasurements(const TextColumn& labels) {
  constexpr size_t kMostFractions = 4;
  constexpr size_t kMostScatteredCodes = 10;
  std::set<double> numbers;
  size_t words = 0;
  for (const auto& [label, bags] : CountClasses(labels)) {
    if (const auto number = NumberOf(
            absl::StrReplaceAll(TextKey(label), {{"%", ""}, {",", "."}, {"\u2212", "-"}}))) {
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
  return Invalid(TheLabels(labels), " look like measurements: ", numbers.size(),
                 " different numbers from ", low, " to ", high, ". Add --task regression to ",
                 "predict the number, or --task classes if each is a class");
}

absl::Status RefuseLoneClasses(const TextColumn& labels) {
  const std::map<std::string, size_t> classes = CountClasses(labels);
  std::vector<std::string> lone;
  for (const auto& [label, bags] : classes) {
    if (bags == 1) lone.push_back(label);
  }
  if (classes.size() <= 2 || lone.empty()) return absl::OkStatus();
  return Invalid("only one bag has the label ", QuotedList(lone), ", too few to learn a class ",
                 "from; correct its spelling, or leave the bag out");
}

}  // namespace milserve
