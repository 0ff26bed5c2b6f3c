#include "client/readers/labels.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "client/cpp/text.h"
#include "client/readers/limits.h"
#include "client/readers/numbers.h"
#include "client/readers/unicode.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

// Equal for labels that differ only in case, spacing, Unicode form or a number's notation.
std::string LookAlikeKey(const std::string& label) {
  if (const std::optional<double> number = ParseDouble(label)) return NumberText(*number);
  return NameKey(Folded(label));
}

void WarnOfLookAlikes(const std::set<std::string>& written, BagCollection& data) {
  std::map<std::string, std::vector<std::string>> spellings;
  for (const std::string& label : written) {
    spellings[LookAlikeKey(std::string(Trim(label)))].push_back(label);
  }
  for (const auto& [key, labels] : spellings) {
    if (labels.size() < 2) continue;
    const absl::string_view first = Trim(labels.front());
    const bool merged =
        std::ranges::all_of(labels, [&](const std::string& label) { return Trim(label) == first; });
    data.warnings.push_back(absl::StrCat(
        "the labels ", QuotedList(labels), " differ only in case, spacing or notation, and are ",
        merged ? "read as one class" : "read as different classes"));
  }
}

}  // namespace

absl::Status TrimAndCheckLabels(BagCollection& data) {
  std::set<std::string> written;
  std::map<std::string, size_t> classes;
  for (Bag& bag : data.bags) {
    if (bag.label.empty()) continue;
    written.insert(std::exchange(bag.label, std::string(Trim(bag.label))));
    ++classes[bag.label];
    if (classes.size() > kMaxClasses) {
      return Invalid("the labels in ", Quote(data.roles.label), " name more than the limit of ",
                     kMaxClasses, " classes; check --label-column");
    }
  }
  WarnOfLookAlikes(written, data);
  std::vector<std::string> lone;
  for (const auto& [label, bags] : classes) {
    if (bags == 1) lone.push_back(label);
    if (!IsMissing(label)) continue;
    data.warnings.push_back(absl::StrCat("the label ", Quote(label),
                                         " is read as a class; if it means unknown, blank it"));
  }
  if (classes.size() > 2 && !lone.empty()) {
    data.warnings.push_back("only one bag has the label " + QuotedList(lone) +
                            "; check its spelling");
  }
  return absl::OkStatus();
}

void WarnOfOneClass(BagCollection& data) {
  std::set<std::string> classes;
  for (const Bag& bag : data.bags) {
    if (!bag.label.empty()) classes.insert(bag.label);
  }
  if (classes.size() != 1) return;
  data.warnings.push_back(
      absl::StrCat("the only class is ", Quote(*classes.begin()), "; training needs at least two"));
}

}  // namespace milserve::client
