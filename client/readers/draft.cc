#include "client/readers/draft.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "client/cpp/text.h"
#include "client/readers/labels.h"
#include "client/readers/limits.h"
#include "client/readers/numbers.h"
#include "client/readers/unicode.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

template <typename Test>
std::vector<std::string> IdsWhere(const std::vector<Bag>& bags, Test test) {
  std::vector<std::string> ids;
  for (const Bag& bag : bags) {
    if (test(bag)) ids.push_back(bag.id);
  }
  return ids;
}

// A column is kept only while every part has it.
template <typename T>
void AppendColumn(std::vector<T>& whole, size_t whole_rows, const std::vector<T>& part) {
  if (whole.size() == whole_rows && !part.empty()) {
    whole.insert(whole.end(), part.begin(), part.end());
  } else {
    whole.clear();
  }
}

absl::Status AppendPart(const Bag& part, Bag& whole) {
  MILSERVE_RETURN_IF_ERROR(SetOnce(whole.id, "label", part.label, whole.label));
  MILSERVE_RETURN_IF_ERROR(SetOnce(whole.id, "group", part.group, whole.group));
  Slide slide = part.slides.empty() ? Slide() : part.slides.front();
  slide.id = part.id;
  slide.first_row = whole.rows;
  slide.rows = part.rows;
  whole.slides.push_back(std::move(slide));
  AppendColumn(whole.instance_ids, whole.rows, part.instance_ids);
  AppendColumn(whole.instance_labels, whole.rows, part.instance_labels);
  AppendColumn(whole.coords, whole.rows, part.coords);
  whole.rows += part.rows;
  return absl::OkStatus();
}

// Leaves out parts without rows or owner.
absl::Status Join(Draft& draft) {
  std::vector<Bag> joined;
  std::vector<std::vector<Rows>> sources;
  std::unordered_map<std::string, size_t> positions;
  for (size_t i = 0; i < draft.owners.size(); ++i) {
    const Bag part = std::move(draft.data.bags[i]);
    if (part.rows == 0 || draft.owners[i].empty()) continue;
    const auto [entry, is_new] = positions.emplace(draft.owners[i], joined.size());
    if (is_new) {
      joined.emplace_back().id = draft.owners[i];
      sources.emplace_back();
    }
    Bag& whole = joined[entry->second];
    MILSERVE_RETURN_IF_ERROR(Within(AppendPart(part, whole), "joining ", Quote(part.id)));
    MILSERVE_RETURN_IF_ERROR(
        Within(CheckShape(whole.rows, draft.data.features), "bag ", Quote(whole.id)));
    sources[entry->second].push_back(part.source);
  }
  for (size_t i = 0; i < joined.size(); ++i) joined[i].source = JoinRows(std::move(sources[i]));
  draft.data.bags = std::move(joined);
  return absl::OkStatus();
}

absl::Status DropIncomplete(Draft& draft, const ReadOptions& options) {
  BagCollection& data = draft.data;
  std::vector<std::string> faults;
  const auto note = [&](const std::vector<std::string>& ids, const char* noun, const char* fault) {
    if (ids.empty()) return;
    faults.push_back(absl::StrCat(Count(ids.size(), noun), fault, QuotedList(ids, 50)));
  };
  const auto is_empty = [](const Bag& bag) { return bag.rows == 0; };
  const auto is_unlabelled = [](const Bag& bag) { return bag.label.empty(); };

  note(draft.unmatched_labels, "label", " with no file or rows: ");
  note(IdsWhere(data.bags, is_empty), "bag", " with no rows: ");
  if (draft.owners.empty()) {
    std::erase_if(data.bags, is_empty);
  } else {
    std::vector<std::string> unowned;
    for (size_t i = 0; i < draft.owners.size(); ++i) {
      if (draft.owners[i].empty()) unowned.push_back(data.bags[i].id);
    }
    note(unowned, "bag", " with no value in the --bag-by column: ");
    MILSERVE_RETURN_IF_ERROR(Join(draft));
  }
  if (options.purpose != Purpose::kPredict && !data.roles.label.empty()) {
    note(IdsWhere(data.bags, is_unlabelled), "bag", " with no label: ");
    if (options.drop_incomplete) std::erase_if(data.bags, is_unlabelled);
  }

  if (!faults.empty() && !options.drop_incomplete && options.purpose != Purpose::kInspect) {
    return Invalid(absl::StrJoin(faults, "; "), ". Add --drop-incomplete to go on without them");
  }
  for (const std::string& fault : faults) {
    data.warnings.push_back(options.drop_incomplete
                                ? "dropped " + fault
                                : fault +
                                      "; training needs --drop-incomplete to go on without them");
  }
  if (data.bags.empty()) {
    return Invalid("it holds no usable bags", faults.empty() ? "" : ": ",
                   absl::StrJoin(faults, "; "));
  }
  return absl::OkStatus();
}

absl::Status CheckGroups(BagCollection& data, const ReadOptions& options) {
  if (data.roles.group.empty()) return absl::OkStatus();
  const auto ungrouped = IdsWhere(data.bags, [](const Bag& bag) { return bag.group.empty(); });
  if (ungrouped.empty()) return absl::OkStatus();
  std::string fault = absl::StrCat(
      "the group column ", Quote(data.roles.group), " is blank for ", QuotedList(ungrouped),
      "; fill it in, or ", options.group_by.empty() ? "add --no-groups" : "leave out --group-by");
  if (options.purpose != Purpose::kInspect) return Invalid(fault);
  data.warnings.push_back(std::move(fault));
  return absl::OkStatus();
}

// A slip in an id would split one bag, or one patient, in two.
void WarnOfLookAlikes(std::string Bag::* id, const char* what, BagCollection& data) {
  std::unordered_map<std::string, const std::string*> first_spellings;
  std::set<std::string> pairs;
  for (const Bag& bag : data.bags) {
    std::string key = Folded(bag.*id);
    absl::RemoveExtraAsciiWhitespace(&key);
    const std::string& first = *first_spellings.emplace(std::move(key), &(bag.*id)).first->second;
    if (first != bag.*id) pairs.insert(absl::StrCat(Quote(first), " and ", Quote(bag.*id)));
  }
  if (pairs.empty()) return;
  data.warnings.push_back(
      absl::StrCat("some ", what, " differ only in case or spacing, and are ",
                   "kept apart: ", List(std::vector(pairs.begin(), pairs.end()), 5)));
}

}  // namespace

absl::StatusOr<BagCollection> Complete(Draft draft, const ReadOptions& options) {
  if (draft.data.roles.label.empty() && options.purpose != Purpose::kPredict) {
    const bool has_columns = draft.data.bags.empty() || draft.data.bags.front().slides.empty();
    std::string fault =
        absl::StrCat("the bags have no labels; ",
                     has_columns ? "name their column with --label-column, or " : "",
                     "give a table of them with --labels");
    if (options.purpose == Purpose::kLearn) return Invalid(fault);
    draft.data.warnings.push_back(std::move(fault));
  }
  MILSERVE_RETURN_IF_ERROR(DropIncomplete(draft, options));
  MILSERVE_RETURN_IF_ERROR(TrimAndCheckLabels(draft.data));
  MILSERVE_RETURN_IF_ERROR(CheckGroups(draft.data, options));
  WarnOfLookAlikes(&Bag::id, "bag ids", draft.data);
  WarnOfLookAlikes(&Bag::group, "groups", draft.data);
  if (options.purpose == Purpose::kInspect) WarnOfOneClass(draft.data);
  return std::move(draft.data);
}

absl::Status SetOnce(const std::string& bag_id, absl::string_view what, absl::string_view value,
                     std::string& held) {
  if (value == held || Trim(value).empty() || Trim(value) == Trim(held)) return absl::OkStatus();
  if (!held.empty()) {
    return Invalid("bag ", Quote(bag_id), " has two different ", what, "s, ", Quote(held), " and ",
                   Quote(value), "; it can have only one");
  }
  MILSERVE_RETURN_IF_ERROR(CheckText(what, value));
  held = std::string(value);
  return absl::OkStatus();
}

}  // namespace milserve::client
