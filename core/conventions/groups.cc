#include "core/conventions/groups.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/feature_names.h"
#include "core/conventions/partition.h"
#include "core/conventions/stems.h"
#include "core/conventions/words.h"

namespace milserve {
namespace {

Partition PartitionOf(const TextColumn& column) {
  std::vector<std::string> keys;
  keys.reserve(column.cells.size());
  for (const std::string& cell : column.cells)
    keys.push_back(MeansMissing(cell) ? "" : ValueKey(cell));
  return Partition::ByKeys(keys);
}

// Whether it keeps bags together that are not joined anyway.
bool LinksBags(const Partition& partition, std::span<const std::string> owners) {
  for (size_t bag = 0; bag < partition.first.size(); ++bag) {
    const size_t first = partition.first[bag];
    if (first != bag && (owners.empty() || owners[bag] != owners[first])) return true;
  }
  return false;
}

// As in patientid and idpatient.
bool IsSubjectWith(WordList affixes, absl::string_view name) {
  constexpr size_t kLongest = 24;
  const auto is_subject = [](absl::string_view stem) {
    return stem == "pt" || Holds(kSubjectWords, stem);
  };
  for (size_t cut = 2; cut + 1 < name.size() && name.size() <= kLongest; ++cut) {
    const absl::string_view head = name.substr(0, cut);
    const absl::string_view tail = name.substr(cut);
    if ((is_subject(head) && Holds(affixes, tail)) || (is_subject(tail) && Holds(affixes, head)))
      return true;
  }
  return false;
}

}  // namespace

bool NamesASubject(absl::string_view column) {
  const std::string key = LettersOf(column);
  if (Holds(kSubjectWords, key) || Holds(kSubjectColumns, key) || IsSubjectWith(kIdWords, key) ||
      IsSubjectWith(kNumberWords, key)) {
    return true;
  }
  const std::vector<std::string> words = WordsOf(column);
  for (size_t i = 0; words.size() > 1 && i < words.size(); ++i) {
    const bool id_follows = i + 1 < words.size() && Holds(kIdWords, words[i + 1]);
    if ((id_follows && Holds(kSubjectWords, words[i])) || IsSubjectWith(kIdWords, words[i]))
      return true;
  }
  return false;
}

absl::StatusOr<const TextColumn*> ChooseGroupColumn(std::span<const TextColumn> columns,
                                                    std::span<const std::string> owners) {
  std::vector<std::pair<const TextColumn*, Partition>> linking;
  for (const TextColumn& column : columns) {
    Partition partition = PartitionOf(column);
    if (LinksBags(partition, owners)) linking.emplace_back(&column, std::move(partition));
  }
  if (linking.empty()) return nullptr;
  const auto& [chosen, widest] =
      *std::ranges::min_element(linking, {}, [](const auto& one) { return one.second.sets; });
  for (const auto& [column, partition] : linking) {
    if (widest.Contains(partition)) continue;
    return Invalid("the columns ", Quote(std::min(chosen, column)->name), " and ",
                   Quote(std::max(chosen, column)->name),
                   " disagree about which bags belong together, so which of the columns says ",
                   "whose they are? Name it with --group-by, or add --no-groups");
  }
  return chosen;
}

absl::Status AskAboutRepeatedIds(const TextColumn& column, bool is_key) {
  constexpr size_t kMostBagsOfEach = 8;
  const std::vector<std::string> words = WordsOf(column.name);
  const bool is_id = is_key || (!words.empty() && (words.back() == "id" || words.back() == "uuid"));
  if (!is_id || NamesABatch(column.name)) return absl::OkStatus();
  const size_t blank = std::ranges::count_if(column.cells, MeansMissing);
  const size_t bags = column.cells.size() - blank;
  const size_t values = PartitionOf(column).sets - blank;
  if (bags == values || bags > kMostBagsOfEach * values) return absl::OkStatus();
  return Invalid("several bags share a value of ", Quote(column.name),
                 ", as a patient's slides would. If they belong together, add --group-by ",
                 ShellWord(column.name), "; if not, add --no-groups");
}

absl::Status CheckAllGrouped(BagList bags, const std::string& column) {
  std::vector<std::string> ungrouped;
  for (const LabelledBag& bag : bags) {
    if (MeansMissing(bag.group)) ungrouped.push_back(bag.id);
  }
  if (ungrouped.empty() || (column.empty() && ungrouped.size() == bags.size()))
    return absl::OkStatus();
  return Invalid(column.empty() ? "the group" : "the group column " + Quote(column),
                 " is blank or unknown for ", QuotedList(ungrouped, 10),
                 "; fill it in, or do without groups with --no-groups");
}

std::string PatientInId(absl::string_view id) {
  constexpr size_t kNone = absl::string_view::npos;
  constexpr absl::string_view kBarcode = "TCGA-05-4250";
  id.remove_prefix(id.rfind('/') + 1);
  if (id.size() > kBarcode.size() && absl::StartsWithIgnoreCase(id, "TCGA-") && id[7] == '-' &&
      id[kBarcode.size()] == '-') {
    return std::string(id.substr(0, kBarcode.size()));
  }
  const size_t digits = id.find_first_of("0123456789");
  const size_t end = id.find_first_not_of("0123456789", digits);
  if (end == kNone || absl::ascii_isalnum(id[end]) || !NamesASubject(id.substr(0, digits)))
    return "";
  return std::string(id.substr(0, end));
}

bool HasPatientsInIds(BagList bags) {
  return std::ranges::any_of(bags, [](const auto& bag) { return !PatientInId(bag.id).empty(); });
}

absl::Status RefuseSingleSlide(const std::string& id, const std::string& bag_by) {
  if (bag_by.empty() || PatientInId(id).empty() || !NamesASubject(bag_by)) return absl::OkStatus();
  return Invalid("its id is that of one slide, but the model takes one bag for each '", bag_by,
                 "'; join the slides, or set bag_by if the bag is complete already");
}

std::optional<TextColumn> FindGroupsInIds(BagList bags, const v1::Outcome& outcome) {
  if (!HasPatientsInIds(bags)) return FindStemGroups(bags, outcome);
  TextColumn patients{"the patient in the id"};
  for (const LabelledBag& bag : bags) {
    const std::string patient = PatientInId(bag.id);
    patients.cells.push_back(patient.empty() ? bag.id : patient);
  }
  return patients;
}

}  // namespace milserve
