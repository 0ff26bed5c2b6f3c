#include "client/cli/print/job_output.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "client/cli/commands/kept_maps.h"
#include "client/cli/commands/outputs.h"
#include "client/cli/print/console.h"
#include "client/cli/print/document.h"
#include "client/report/answers.h"
#include "client/report/figures.h"
#include "client/report/message_json.h"
#include "client/report/pages.h"
#include "client/report/populations.h"
#include "client/report/result_tables.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/wording/describe.h"
#include "google/protobuf/util/time_util.h"

namespace milserve::client {
namespace {

using google::protobuf::util::TimeUtil;

bool Succeeded(const v1::Job& job) { return job.state() == v1::JOB_STATE_SUCCEEDED; }

bool MadeModel(const v1::Job& job) { return Succeeded(job) && job.kind() == v1::JOB_KIND_TRAIN; }

const auto& ClassesOf(const v1::Job& job) {
  return job.has_report() ? job.report().classes() : job.classes();
}

// The job's warnings, but for those that came from the submission. The server cuts a long one.
std::vector<std::string> FurtherWarnings(const v1::Job& job, const Submission& submission) {
  constexpr size_t kComparedBytes = 1'900;
  const auto start = [](const std::string& text) { return text.substr(0, kComparedBytes); };
  std::vector<std::string> warnings = WarningsOf(job);
  std::erase_if(warnings, [&](const std::string& warning) {
    return std::ranges::count(submission.warnings, start(warning), start) > 0;
  });
  return warnings;
}

std::vector<std::string> AllWarnings(const v1::Job& job, const Submission& submission) {
  std::vector<std::string> all = submission.warnings;
  std::ranges::move(FurtherWarnings(job, submission), std::back_inserter(all));
  return all;
}

absl::Status WriteJobPage(const Client& client, const v1::Job& job,
                          std::span<const v1::HeldOutPrediction> predictions,
                          std::vector<std::string> warnings, const Arguments& arguments) {
  if (arguments.report.empty()) return absl::OkStatus();
  const size_t known = warnings.size();
  std::vector<v1::HeatMap> maps;
  if (job.report().has_heat_maps()) {
    const std::vector<std::string> bags = BagsWithMaps(predictions);
    MILSERVE_ASSIGN_OR_RETURN(maps, FetchHeatMaps(client, job.id(), bags, kMaxPageInstances));
    if (maps.size() < bags.size()) {
      warnings.push_back(absl::StrCat("a page has room for the heat maps of only ", maps.size(),
                                      " of the ", bags.size(),
                                      " bags; `milserve jobs heat-maps` gives all"));
    }
    MILSERVE_ASSIGN_OR_RETURN(const bool whole, AddFurtherMaps(client, job, predictions, maps));
    if (!whole) {
      warnings.emplace_back(
          "a page has no room for each bag's map of every class or label; `milserve jobs "
          "heat-maps --target` and the server's pages give the rest");
    }
  } else if (!arguments.thumbnails.empty()) {
    warnings.emplace_back("--thumbnails has no effect, since the job kept no heat maps");
  }
  MILSERVE_ASSIGN_OR_RETURN(
      const Thumbnails thumbnails,
      ReadThumbnails({maps.empty() ? "" : arguments.thumbnails, arguments.thumbnail_downsample},
                     maps, warnings));
  Warn(std::span(warnings).subspan(known));
  return WriteOutput(arguments.report, [&](std::ostream& out) {
    WriteEvaluationPage({job, predictions, warnings, maps, thumbnails}, out);
  });
}

absl::Status WriteShares(const v1::Job& job, const std::string& path) {
  if (!path.empty() && !job.report().has_population_search()) {
    return absl::FailedPreconditionError(
        "--shares needs an evaluation with --populations that succeeded");
  }
  return WriteOutput(
      path, [&](std::ostream& out) { WriteSharesCsv(job.report().population_search(), out); });
}

absl::Status WriteEvaluationFiles(const Client& client, const v1::Job& job,
                                  const Submission& submission, const Arguments& arguments) {
  if (arguments.output.empty() && arguments.report.empty()) return absl::OkStatus();
  if (!job.has_report()) {
    return absl::FailedPreconditionError("--output and --report need an evaluation that succeeded");
  }
  MILSERVE_ASSIGN_OR_RETURN(const auto predictions, client.ReadPredictions(job.id()));
  absl::Status status = WriteOutput(arguments.output, [&](std::ostream& out) {
    WriteHeldOutCsv(job.report(), predictions, out);
  });
  status.Update(WriteJobPage(client, job, predictions, AllWarnings(job, submission), arguments));
  return status;
}

// Where the server advises --keep, it quotes unnamed features by their place among those that it
// was sent. The flags count the columns of the file.
std::string InFileColumns(const std::string& error, const Submission& submission) {
  if (!absl::StrContains(error, "--keep")) return error;
  std::vector<std::pair<std::string, std::string>> positions;
  positions.reserve(submission.feature_columns.size());
  for (const size_t column : submission.feature_columns) {
    positions.emplace_back(absl::StrCat("'", positions.size() + 1, "'"),
                           absl::StrCat("'", column + 1, "'"));
  }
  return absl::StrReplaceAll(error, positions);
}

absl::StatusOr<v1::Job> WatchWithBar(const Client& client, const std::string& id) {
  ProgressBar bar("Working");
  std::string waiting_for;
  return client.WatchJob(id, [&](const v1::Job& job) {
    if (std::exchange(waiting_for, job.waiting_for()) != job.waiting_for() &&
        !waiting_for.empty()) {
      Note("the job waits for " + waiting_for);
    }
    const double left = job.has_remaining_seconds()
                            ? job.remaining_seconds()
                            : job.estimated_seconds() * (1 - job.progress());
    bar.Show(job.progress(),
             job.state() == v1::JOB_STATE_QUEUED ? "queued" : EstimateText(left) + " left");
  });
}

}  // namespace

void WriteJob(const v1::Job& job, const Submission& submission, JsonWriter& json) {
  json.Field("id", job.id()).Field("kind", EnumText(*v1::JobKind_descriptor(), job.kind()));
  json.Field("state", StateText(job)).Field("progress", job.progress());
  json.Field("estimated_seconds", job.estimated_seconds()).Field("attempts", job.attempts());
  json.Field("dataset_id", job.dataset_id());
  json.Field("create_time", TimeUtil::ToString(job.create_time()));
  if (job.has_remaining_seconds()) json.Field("remaining_seconds", job.remaining_seconds());
  if (job.has_end_time()) json.Field("end_time", TimeUtil::ToString(job.end_time()));
  if (!job.error().empty()) json.Field("error", job.error());
  if (!job.model().name().empty()) json.Field("model", job.model().name());
  if (job.model().version() > 0) {
    json.Field("version", job.model().version()).Field("digest", job.model().digest());
  }
  WriteOutcome(job.outcome(), ClassesOf(job), json);
  if (TaskOf(job).timed()) json.Field("events", job.events());
  if (job.has_report()) {
    WriteEvaluation(job.report(), json);
  } else if (MadeModel(job)) {
    json.Field("serving", job.serving()).Field("fit_seconds", job.fit_seconds());
  }
  if (job.has_recalibration()) WriteMessage(job.recalibration(), json.Key("recalibration"));
  if (job.has_provenance()) WriteProvenance(ProvenanceOfJob(job), json.Key("provenance"));
  const std::string& group_column = ProvenanceOfJob(job).origin().group_column();
  if (!group_column.empty()) json.Field("group_by", group_column);
  if (!job.dataset_description().empty())
    json.Field("dataset_description", job.dataset_description());
  if (!job.created_by().empty()) json.Field("created_by", job.created_by());
  if (!job.waiting_for().empty()) json.Field("waiting_for", job.waiting_for());
  if (submission.upload) {
    json.Field("uploaded_bags", submission.upload->sent_bags);
    json.Field("uploaded_bytes", submission.upload->sent_bytes);
  }
  json.Key("warnings").Values(AllWarnings(job, submission));
}

absl::Status PresentJob(const Client& client, const v1::Job& job, const Submission& submission,
                        const Arguments& arguments) {
  absl::Status written = WriteEvaluationFiles(client, job, submission, arguments);
  written.Update(WriteShares(job, arguments.shares));
  Warn(FurtherWarnings(job, submission));
  if (arguments.json) {
    PrintJson([&](JsonWriter& json) { WriteJob(job, submission, json); });
  } else {
    PrintDocument(DescribeJob(job, {}, Lettering::kLowerCase), arguments.details);
  }
  return written;
}

absl::Status AwaitJob(const Client& client, const std::string& id, const Submission& submission,
                      const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(v1::Job job, WatchWithBar(client, id));
  job.set_error(InFileColumns(job.error(), submission));
  absl::Status presented = PresentJob(client, job, submission, arguments);
  if (Succeeded(job)) return presented;
  if (job.state() == v1::JOB_STATE_CANCELLED) return absl::CancelledError("the job was cancelled");
  return absl::UnknownError("the job failed: " + job.error());
}

}  // namespace milserve::client
