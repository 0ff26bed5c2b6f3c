#include "client/readers/study/incomplete.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/gaps.h"

namespace milserve::client {
namespace {

// Blanks the labels that mean unknown, such as NA. Returns a remark that names them.
std::string BlankUnknownLabels(std::vector<Bag>& bags) {
  std::set<std::string> words;
  for (Bag& bag : bags) {
    if (!bag.label.empty() && MeansMissing(bag.label)) words.insert(std::exchange(bag.label, ""));
  }
  if (words.empty()) return "";
  return absl::StrCat(" (", QuotedList(std::vector(words.begin(), words.end())),
                      words.size() == 1 ? " means" : " mean", " that the label is unknown)");
}

}  // namespace

void IncompleteBags::Note(const std::vector<std::string>& ids, const char* noun,
                          const std::string& lack) {
  if (ids.empty()) return;
  // The first cause names more, so that an error of several stays readable.
  faults_.push_back(absl::StrCat(Count(ids.size(), noun), " with ", lack, ": ",
                                 QuotedList(ids, faults_.empty() ? 12 : 6)));
}

bool IncompleteBags::Drop(const std::string& lack, absl::FunctionRef<bool(const Bag&)> test) {
  std::vector<std::string> ids;
  for (Bag& bag : data_.bags) {
    if (!test(bag)) continue;
    if (FailsSingleBags()) {
      bag.fault.Update(Invalid("bag ", Quote(bag.id), " has ", lack));
    } else {
      ids.push_back(bag.id);
    }
  }
  Note(ids, "bag", lack);
  if (options_.drop_incomplete) std::erase_if(data_.bags, test);
  return !ids.empty();
}

void IncompleteBags::DropWithoutOutcome() {
  const ColumnRoles& roles = data_.roles;
  if (TaskOf(data_.outcome).timed()) {
    Drop("a negative time", [](const Bag& bag) { return bag.values[0] < 0; });
    Drop("no time in " + Quote(roles.time),
         [](const Bag& bag) { return std::isnan(bag.values[0]); });
    Drop("no event status in " + Quote(roles.event + roles.censored),
         [](const Bag& bag) { return bag.values[0] >= 0 && std::isnan(bag.values[1]); });
  } else if (!roles.label.empty()) {
    const std::string remark = BlankUnknownLabels(data_.bags);
    Drop("no label", [](const Bag& bag) {
      return bag.label.empty() &&
             std::ranges::all_of(bag.values, [](double value) { return std::isnan(value); });
    });
    if (!remark.empty()) faults_.back() += remark;
  }
}

absl::Status IncompleteBags::DropWithoutCovariates() {
  for (size_t i = 0; !options_.impute && i < data_.covariates.size(); ++i) {
    if (options_.purpose == Purpose::kLearn)
      MILSERVE_RETURN_IF_ERROR(
          CheckGapsInCovariate(data_.DescribeBags(), data_.DescribeStudy(), i));
    imputing_helps_ |= Drop("no value for the covariate " + Quote(data_.covariates[i].name()),
                            [i](const Bag& bag) { return bag.covariates[i].empty(); });
  }
  return absl::OkStatus();
}

absl::Status IncompleteBags::Finish() {
  const std::string all = absl::StrJoin(faults_, "; ");
  if (!faults_.empty() && !options_.drop_incomplete && options_.purpose != Purpose::kInspect) {
    return Invalid(all, ". Add --drop-incomplete to go on without them",
                   imputing_helps_ ? ", or train with --missing impute to fill covariates" : "");
  }
  for (const std::string& fault : faults_) {
    data_.warnings.push_back(options_.drop_incomplete
                                 ? "dropped " + fault
                                 : fault +
                                       "; training needs --drop-incomplete to go on without them");
  }
  if (data_.bags.empty()) return Invalid("it holds no usable bags", all.empty() ? "" : ": ", all);
  return absl::OkStatus();
}

}  // namespace milserve::client
