#include "server/jobs/study_table.h"

#include <algorithm>
#include <cmath>

#include "core/bags/limits.h"
#include "core/base/numbers.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/groups.h"
#include "core/conventions/missing_codes.h"
#include "core/conventions/outcomes.h"
#include "server/jobs/study.h"

namespace milserve::server {
namespace {

absl::StatusOr<std::vector<TextColumn>> ColumnsOf(
    const google::protobuf::RepeatedPtrField<v1::BagColumn>& given, int bags) {
  if (std::cmp_greater(given.size(), kMaxClasses))
    return Invalid("the table has more columns than the limit of ", kMaxClasses);
  const auto too_long = [](const std::string& text) { return text.size() > kMaxTextBytes; };
  std::vector<TextColumn> columns;
  for (const v1::BagColumn& column : given) {
    if (column.values_size() != bags || too_long(column.name()) ||
        std::ranges::any_of(column.values(), too_long)) {
      return Invalid("column ", Quote(column.name()), " needs a value for each of the ", bags,
                     " bags, of at most ", kMaxTextBytes, " bytes");
    }
    columns.push_back({column.name(), {column.values().begin(), column.values().end()}});
  }
  return columns;
}

// `place` is that of the value in a bag's outcome, whose class counts as its first.
absl::Status RefuseLacking(const v1::DatasetManifest& manifest, int place, const char* what) {
  std::vector<std::string> ids;
  for (const v1::BagManifest& bag : manifest.bags()) {
    if (bag.values().empty() ? MeansMissing(bag.label()) : std::isnan(bag.values(place)))
      ids.push_back(bag.id());
  }
  if (ids.empty()) return absl::OkStatus();
  return Invalid(Count(ids.size(), "bag"), " with no ", what, ": ", QuotedList(ids, 10),
                 "; fill it in, or leave those bags out");
}

absl::Status ReadTableOutcomes(const v1::StudyTable& table, const StudyAnswers& answers,
                               v1::StudyReading& reading) {
  v1::DatasetManifest& manifest = *reading.mutable_manifest();
  const v1::Task task = manifest.outcome().task();
  MILSERVE_ASSIGN_OR_RETURN(std::vector<TextColumn> columns,
                            ColumnsOf(table.outcome(), manifest.bags_size()));
  std::vector<std::string> ids;
  for (const v1::BagManifest& bag : manifest.bags()) ids.push_back(bag.id());
  MILSERVE_ASSIGN_OR_RETURN(
      const BagOutcomes read,
      ReadOutcomes({task, std::move(columns), table.censored()}, ids, answers));
  for (const std::string& warning : read.warnings) reading.add_warnings(warning);
  if (task != v1::TASK_CLASSES) *manifest.mutable_outcome() = read.outcome;
  for (int i = 0; i < manifest.bags_size(); ++i) {
    v1::BagManifest& bag = *manifest.mutable_bags(i);
    bag.clear_values();
    if (!read.labels.empty()) bag.set_label(read.labels[i]);
    if (!read.values.empty()) Append(read.values[i], bag.mutable_values());
  }
  if (TaskOf(task).labels()) return absl::OkStatus();
  if (!TaskOf(task).timed()) return RefuseLacking(manifest, 0, "label");
  MILSERVE_RETURN_IF_ERROR(RefuseLacking(manifest, 0, "time"));
  return RefuseLacking(manifest, 1, table.censored() ? "censoring" : "event status");
}

absl::Status BlankCovariateCodes(const StudyAnswers& answers, v1::DatasetManifest& manifest) {
  for (v1::BagManifest& bag : *manifest.mutable_bags()) {
    for (int i = 0; i < std::min(bag.covariates_size(), manifest.covariates_size()); ++i) {
      TextColumn one{manifest.covariates(i).name(), {bag.covariates(i)}};
      MILSERVE_RETURN_IF_ERROR(BlankMissingCodes(answers.missing_codes, one));
      bag.set_covariates(i, one.cells.front());
    }
  }
  return absl::OkStatus();
}

absl::Status ReadTableGroups(std::vector<TextColumn> columns, v1::StudyReading& reading) {
  auto& bags = *reading.mutable_manifest()->mutable_bags();
  const auto others = std::ranges::stable_partition(columns, NamesASubject, &TextColumn::name);
  const std::span<const TextColumn> subjects(columns.begin(), others.begin());
  if (subjects.empty()) {
    const auto has_patient = [](const v1::BagManifest& bag) {
      return !PatientInId(bag.id()).empty();
    };
    if (std::ranges::any_of(bags, has_patient)) return absl::OkStatus();
    for (const TextColumn& column : others) MILSERVE_RETURN_IF_ERROR(AskAboutRepeatedIds(column));
    return absl::OkStatus();
  }
  MILSERVE_ASSIGN_OR_RETURN(const TextColumn* chosen, ChooseGroupColumn(subjects));
  if (chosen == nullptr) chosen = subjects.data();
  reading.set_group_column(chosen->name);
  for (int i = 0; i < bags.size(); ++i) bags[i].set_group(chosen->cells[i]);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::StudyReading> ReadStudyTable(const v1::CheckJobRequest& check) {
  const StudyAnswers answers = AnswersOf(check.job().study());
  v1::StudyReading reading;
  v1::DatasetManifest& manifest = *reading.mutable_manifest() = check.manifest();
  reading.set_group_column(check.job().origin().group_column());
  if (!check.table().outcome().empty())
    MILSERVE_RETURN_IF_ERROR(ReadTableOutcomes(check.table(), answers, reading));
  MILSERVE_RETURN_IF_ERROR(BlankCovariateCodes(answers, manifest));
  MILSERVE_ASSIGN_OR_RETURN(std::vector<TextColumn> columns,
                            ColumnsOf(check.table().columns(), manifest.bags_size()));
  const auto has_group = [](const v1::BagManifest& bag) { return !bag.group().empty(); };
  if (!answers.no_groups && std::ranges::none_of(manifest.bags(), has_group))
    MILSERVE_RETURN_IF_ERROR(ReadTableGroups(std::move(columns), reading));
  return reading;
}

}  // namespace milserve::server
