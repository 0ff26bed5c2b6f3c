// Client::Predict and Client::Localize: small bags travel together, large ones as streams.
#include <algorithm>
#include <span>

#include "client/cpp/client.h"
#include "client/cpp/connection.h"
#include "client/cpp/heat_maps.h"
#include "client/cpp/wire.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

// A larger bag is streamed. Each stream or batch costs a round trip.
constexpr size_t kBagBytes = size_t{2} << 20;
constexpr size_t kBatchBytes = size_t{8} << 20;
constexpr size_t kBatchBags = 1'000;
// Instances and matches in one answer; half of what the server allows.
constexpr size_t kBatchEntries = 500'000;

using Bags = std::span<Bag>;

v1::BagPrediction& PredictionOf(v1::BagPrediction& answer) { return answer; }
v1::BagPrediction& PredictionOf(v1::BagLocalization& answer) {
  return *answer.mutable_prediction();
}

// Callers index their own bags and the classes by what the server says.
absl::Status Mismatch() { return absl::InternalError("the server's answer does not fit the bags"); }

// The bags of one command, on their way to one version of a model.
class Sender {
 public:
  static absl::StatusOr<Sender> Create(Connection& connection, const v1::GetModelResponse& model,
                                       const BagCollection& data, const Progress& progress) {
    Sender sender(connection, data, model.signature().intake(), progress);
    sender.model_.set_name(model.version().id().name());
    sender.model_.set_version(model.version().id().version());
    sender.data_ = {.features = data.features,
                    .feature_names = data.feature_names,
                    .type = data.type,
                    .covariates = data.covariates,
                    .encoder = data.encoder,
                    .extraction = data.extraction,
                    .bag_by = data.bag_by,
                    .whole_bags = data.whole_bags,
                    .from_table = data.from_table,
                    .by_position = data.by_position,
                    .keep_going = data.keep_going,
                    .allow_out_of_range = data.allow_out_of_range};
    for (const Bag& bag : data.bags) {
      if (bag.covariates.size() != data.covariates.size()) {
        return Invalid("bag ", Quote(bag.id), " has ", Count(bag.covariates.size(), "covariate"),
                       ", but the collection names ", data.covariates.size());
      }
      Bag& light = sender.data_.bags.emplace_back();
      light.id = bag.id;
      light.covariates = bag.covariates;
      light.rows = bag.fault.ok() ? bag.rows : 0;
      light.fault = bag.fault;
      light.source = bag.source;
      light.slides = bag.slides;
    }
    sender.total_rows_ = std::max<size_t>(1, sender.data_.instances());
    MILSERVE_RETURN_IF_ERROR(FitToModel(model.signature(), sender.data_));
    MILSERVE_RETURN_IF_ERROR(
        CheckHasDetails(data, sender.intake_.neighbours() > 0, !sender.intake_.types().empty()));
    return sender;
  }

  // Gives each bag, in order, to `batch` or `stream`, and repeats those that are turned away.
  // Each bag adds `matches` entries to an answer, beyond its rows.
  absl::Status Send(size_t matches, absl::FunctionRef<absl::Status(Bags)> batch,
                    absl::FunctionRef<absl::Status(Bag&)> stream) {
    for (Bags left = data_.bags; !left.empty();) {
      const size_t batched = CountBatch(left, matches);
      const Bags bags = left.first(std::max<size_t>(1, batched));
      MILSERVE_RETURN_IF_ERROR(connection_.Repeat(Retry::kIfUnavailableOrFull, [&] {
        if (batched > 0) return batch(bags);
        Bag& bag = bags.front();
        // A streamed bag is a call of its own, so the server's refusal is of that bag.
        absl::Status status = stream(bag);
        if (data_.keep_going && absl::IsInvalidArgument(status)) bag.fault = status;
        return data_.keep_going && !bag.fault.ok() ? absl::OkStatus() : status;
      }));
      for (const Bag& bag : bags) done_rows_ += bag.rows;
      Report(0);
      left = left.subspan(bags.size());
    }
    return absl::OkStatus();
  }

  template <typename Request>
  absl::Status CallWithBatch(Bags bags, Request request, Call::Message& response) const {
    *request.mutable_model() = model_;
    request.set_keep_going(data_.keep_going);
    request.set_allow_out_of_range(data_.allow_out_of_range);
    for (Bag& bag : bags) {
      v1::Bag entry;
      entry.set_id(bag.id);
      Describe(bag, entry);
      bag.fault = data_.ReadRows(bag, [&](BagView block) {
        Append(block, *entry.mutable_instances());
        return absl::OkStatus();
      });
      if (bag.fault.ok()) *request.add_bags() = std::move(entry);
      if (!data_.keep_going) MILSERVE_RETURN_IF_ERROR(bag.fault);
    }
    if (request.bags().empty()) return absl::OkStatus();
    Call call(connection_);
    MILSERVE_RETURN_IF_ERROR(call.Write(request));
    return call.Conclude(response);
  }

  // Writes `request` with the bag's header, and then its rows `passes` times.
  template <typename Request>
  absl::Status WriteStream(Bag& bag, int passes, Request request, Call& call) const {
    v1::StreamHeader& header = *request.mutable_header();
    *header.mutable_model() = model_;
    header.set_bag_id(bag.id);
    header.set_rows(bag.rows);
    header.set_allow_out_of_range(data_.allow_out_of_range);
    Describe(bag, header);
    MILSERVE_RETURN_IF_ERROR(call.Write(request));
    request.Clear();
    double sent = 0;
    for (int pass = 0; pass < passes; ++pass) {
      absl::Status written;
      const absl::Status read = data_.ReadRows(bag, [&](BagView block) {
        request.mutable_chunk()->clear_data();
        Append(block, *request.mutable_chunk());
        sent += block.rows();
        Report(sent / passes);
        return written = call.Write(request);
      });
      if (written.ok()) bag.fault = read;
      MILSERVE_RETURN_IF_ERROR(read);
    }
    return absl::OkStatus();
  }

  // Puts an error among the server's `answers` for each bag that did not get that far.
  template <typename Answer>
  absl::Status InsertFaults(google::protobuf::RepeatedPtrField<Answer>& answers) const {
    google::protobuf::RepeatedPtrField<Answer> all;
    auto next = answers.begin();
    for (const Bag& bag : data_.bags) {
      if (bag.fault.ok()) {
        if (next == answers.end()) return Mismatch();
        *all.Add() = std::move(*next++);
        continue;
      }
      v1::BagPrediction& failed = PredictionOf(*all.Add());
      failed.set_bag_id(bag.id);
      failed.mutable_error()->set_code(absl::StatusCodeToString(bag.fault.code()));
      failed.mutable_error()->set_message(std::string(bag.fault.message()));
    }
    if (next != answers.end()) return Mismatch();
    answers = std::move(all);
    return absl::OkStatus();
  }

 private:
  Sender(Connection& connection, const BagCollection& given, const v1::Intake& intake,
         const Progress& progress)
      : connection_(connection), given_(given), intake_(intake), progress_(progress) {}

  template <typename BagOrHeader>
  void Describe(const Bag& bag, BagOrHeader& message) const {
    message.set_encoder(data_.encoder);
    message.set_bag_by(data_.bag_by);
    *message.mutable_extraction() = data_.extraction;
    for (size_t i = 0; i < bag.covariates.size(); ++i) {
      (*message.mutable_covariates())[data_.covariates[i].name()] = bag.covariates[i];
    }
    const Bag& whole = given_.bags[&bag - data_.bags.data()];
    if (!intake_.types().empty())
      AddTypes(whole, given_.roles.instance_type, *message.mutable_details());
    if (intake_.neighbours() == 0) return;
    AddLayout(whole, *message.mutable_details());
    message.mutable_details()->clear_ids();
  }

  static void Append(BagView block, v1::Instances& instances) {
    instances.set_features(block.features());
    instances.set_type(WireType(block.type()));
    instances.mutable_data()->append(block.bytes().data(), block.bytes().size());
  }

  // How many of the first bags fit in one request; 0 if the very first does not.
  size_t CountBatch(Bags bags, size_t matches) const {
    size_t count = 0;
    for (size_t rows = 0; count < std::min(bags.size(), kBatchBags); ++count) {
      rows += bags[count].rows;
      if (bags[count].rows * data_.row_bytes() > kBagBytes ||
          rows * data_.row_bytes() > kBatchBytes || rows + (count + 1) * matches > kBatchEntries) {
        break;
      }
    }
    return count;
  }

  void Report(double further_rows) const {
    if (progress_) progress_((done_rows_ + further_rows) / total_rows_);
  }

  Connection& connection_;
  const BagCollection& given_;
  const v1::Intake& intake_;
  const Progress& progress_;
  v1::ModelRef model_;
  // The caller's bags with the model's features, and without their instances' details.
  BagCollection data_;
  size_t total_rows_ = 0;
  size_t done_rows_ = 0;
};

template <typename Response>
Response EmptyAnswer(const v1::ModelRef& asked, const v1::GetModelResponse& model) {
  Response response;
  if (asked.version() == 0 && model.version().stands_in_for() > 0) {
    response.add_warnings(StandInWarning(model.version()));
  }
  *response.mutable_model() = model.version().id();
  *response.mutable_classes() = model.signature().classes();
  response.set_task(model.signature().outcome().task());
  return response;
}

size_t MostMatches(const v1::ModelCard& card, const v1::LocalizeOptions& options) {
  if (options.top_matches() > 0) return options.top_matches();
  // An imported model's card may not say.
  return card.points().empty() ? kBatchEntries : std::ranges::max(card.points());
}

bool Fits(const v1::BagPrediction& answer, int classes) {
  if (answer.has_error()) return true;
  return answer.probabilities_size() == classes &&
         answer.interval_size() == (answer.has_value() ? 2 : 0) &&
         answer.survival_size() == answer.survival_times_size();
}

bool Fits(const v1::BagLocalization& answer, const Bag& bag) {
  const v1::InstanceEvidence& evidence = answer.instances();
  const int count = evidence.indexes_size();
  const auto in_bag = [&](uint32_t row) { return row < bag.rows; };
  return evidence.scores_size() == count && evidence.contributions_size() == count &&
         (evidence.flagged().empty() || evidence.flagged_size() == count) &&
         (evidence.labels().empty() || evidence.labels_size() == count) &&
         std::ranges::all_of(evidence.indexes(), in_bag) &&
         std::ranges::all_of(answer.matches(), in_bag, &v1::ConceptMatch::instance);
}

}  // namespace

absl::StatusOr<v1::ClassifyResponse> Client::Predict(const v1::ModelRef& model,
                                                     const BagCollection& data,
                                                     const Progress& progress) const {
  MILSERVE_ASSIGN_OR_RETURN(const v1::GetModelResponse found, GetModel(model));
  MILSERVE_ASSIGN_OR_RETURN(Sender sender, Sender::Create(*connection_, found, data, progress));
  auto all = EmptyAnswer<v1::ClassifyResponse>(model, found);
  const auto batch = [&](Bags bags) {
    v1::ClassifyResponse response;
    MILSERVE_RETURN_IF_ERROR(sender.CallWithBatch(bags, v1::ClassifyRequest(), response));
    all.mutable_predictions()->MergeFrom(response.predictions());
    return absl::OkStatus();
  };
  const auto stream = [&](Bag& bag) {
    Call call(*connection_);
    MILSERVE_RETURN_IF_ERROR(sender.WriteStream(bag, 1, v1::ClassifyStreamRequest(), call));
    v1::ClassifyStreamResponse response;
    MILSERVE_RETURN_IF_ERROR(call.Conclude(response));
    *all.add_predictions() = response.prediction();
    return absl::OkStatus();
  };
  MILSERVE_RETURN_IF_ERROR(sender.Send(0, batch, stream));
  MILSERVE_RETURN_IF_ERROR(sender.InsertFaults(*all.mutable_predictions()));
  for (const v1::BagPrediction& prediction : all.predictions()) {
    if (!Fits(prediction, all.classes_size())) return Mismatch();
  }
  return all;
}

absl::StatusOr<v1::ClassifyResponse> Client::Classify(const v1::ModelRef& model,
                                                      const BagCollection& data,
                                                      const Progress& progress) const {
  absl::StatusOr<v1::ClassifyResponse> answer = Predict(model, data, progress);
  if (!answer.ok() || TaskOf(answer->task()).one_class()) return answer;
  return absl::FailedPreconditionError(
      absl::StrCat("the task of the model ", Quote(model.name()), " is not classes; call Predict"));
}

absl::StatusOr<v1::LocalizeResponse> Client::Localize(const v1::ModelRef& model,
                                                      const BagCollection& data,
                                                      const v1::LocalizeOptions& options,
                                                      const Progress& progress) const {
  MILSERVE_ASSIGN_OR_RETURN(const v1::GetModelResponse found, GetModel(model));
  MILSERVE_ASSIGN_OR_RETURN(Sender sender, Sender::Create(*connection_, found, data, progress));
  auto all = EmptyAnswer<v1::LocalizeResponse>(model, found);
  const auto batch = [&](Bags bags) {
    v1::LocalizeRequest request;
    *request.mutable_options() = options;
    v1::LocalizeResponse response;
    MILSERVE_RETURN_IF_ERROR(sender.CallWithBatch(bags, std::move(request), response));
    all.mutable_bags()->MergeFrom(response.bags());
    return absl::OkStatus();
  };
  const auto stream = [&](Bag& bag) {
    Call call(*connection_);
    v1::LocalizeStreamRequest request;
    *request.mutable_options() = options;
    MILSERVE_RETURN_IF_ERROR(sender.WriteStream(bag, 2, std::move(request), call));
    call.EndWrites();
    v1::LocalizeStreamResponse part;
    MILSERVE_RETURN_IF_ERROR(call.Expect(part));
    v1::BagLocalization whole = part.summary();
    for (bool more = true; more;) {
      whole.mutable_instances()->MergeFrom(part.instances());
      MILSERVE_ASSIGN_OR_RETURN(more, call.Read(part));
    }
    *all.add_bags() = std::move(whole);
    return absl::OkStatus();
  };
  MILSERVE_RETURN_IF_ERROR(sender.Send(MostMatches(found.card(), options), batch, stream));
  MILSERVE_RETURN_IF_ERROR(sender.InsertFaults(*all.mutable_bags()));
  const auto fits = [&](const v1::BagLocalization& answer, const Bag& bag) {
    return Fits(answer, bag) && Fits(answer.prediction(), all.classes_size());
  };
  if (!std::ranges::equal(all.bags(), data.bags, fits)) return Mismatch();
  return all;
}

}  // namespace milserve::client
