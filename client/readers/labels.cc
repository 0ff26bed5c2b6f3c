#include "client/readers/labels.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "client/cpp/text.h"
#include "client/readers/limits.h"
#include "client/readers/numbers.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

// Equal for labels that differ only in case, spacing, Unicode form or a number's notation.
std::string LookAlikeKey(const std::string& label) {
  if (const std::optional<double> number = ParseDouble(label)) return NumberText(*number);
  const std::unique_ptr<uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const uint8_t*>(label.c_str())), std::free);
  return NameKey(folded != nullptr ? reinterpret_cast<const char*>(folded.get()) : label.c_str());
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

}  // namespace milserve::client
