// example KNOWN NEW HOST:PORT
// Trains on the bags in KNOWN, in this process and then on a server. Each time, prints for every
// bag in NEW its id, its label and its best instance.
#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include "client/cpp/client.h"
#include "client/readers/read_bags.h"
#include "core/base/status.h"
#include "core/model/localize.h"
#include "core/selection/trainer.h"

namespace {

using milserve::BagView;
using milserve::client::BagCollection;
namespace v1 = milserve::v1;

// The core works on views of memory that the caller owns.
absl::StatusOr<std::vector<std::vector<float>>> Load(const BagCollection& data) {
  std::vector<std::vector<float>> bags;
  for (const milserve::client::Bag& bag : data.bags) {
    std::vector<float>& values = bags.emplace_back();
    MILSERVE_RETURN_IF_ERROR(data.ReadRows(bag, [&](BagView block) {
      for (size_t row = 0; row < block.rows(); ++row) {
        for (size_t i = 0; i < block.features(); ++i) values.push_back(block.At(row, i));
      }
      return absl::OkStatus();
    }));
  }
  return bags;
}

absl::StatusOr<milserve::ModelPtr> Train(const BagCollection& known) {
  MILSERVE_ASSIGN_OR_RETURN(const auto values, Load(known));
  std::vector<milserve::LabelledBag> bags;
  bags.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    bags.push_back({.id = known.bags[i].id,
                    .label = known.bags[i].label,
                    .instances = BagView(values[i], known.features)});
  }
  MILSERVE_ASSIGN_OR_RETURN(const auto data, milserve::DataSet::Create(bags));
  MILSERVE_ASSIGN_OR_RETURN(const auto trainer, milserve::Trainer::Create(data, {}));
  MILSERVE_ASSIGN_OR_RETURN(const v1::ModelData trained, trainer.Train(data.All()));
  return milserve::Model::Create(trained);
}

absl::Status InProcess(const BagCollection& known, const BagCollection& fresh) {
  MILSERVE_ASSIGN_OR_RETURN(const milserve::ModelPtr model, Train(known));
  MILSERVE_ASSIGN_OR_RETURN(const auto values, Load(fresh));
  for (size_t i = 0; i < values.size(); ++i) {
    MILSERVE_ASSIGN_OR_RETURN(const milserve::Localization found,
                              milserve::Localize(*model, BagView(values[i], fresh.features)));
    std::cout << "core " << fresh.bags[i].id << " "
              << model->signature().classes(static_cast<int>(found.classification.label)) << " "
              << std::ranges::max_element(found.instance_scores) - found.instance_scores.begin()
              << "\n";
  }
  return absl::OkStatus();
}

absl::Status OnServer(const BagCollection& known, const BagCollection& fresh, const char* address) {
  MILSERVE_ASSIGN_OR_RETURN(const auto client,
                            milserve::client::Client::Connect({.address = address}));
  MILSERVE_ASSIGN_OR_RETURN(const auto upload, client.UploadDataset(known));
  v1::CreateJobRequest request;
  request.set_dataset_id(upload.dataset.id());
  request.mutable_train()->set_model_name("example");
  MILSERVE_ASSIGN_OR_RETURN(const v1::Job queued, client.CreateJob(request));
  MILSERVE_ASSIGN_OR_RETURN(const v1::Job ended, client.WatchJob(queued.id()));
  if (ended.state() != v1::JOB_STATE_SUCCEEDED) return absl::AbortedError(ended.error());

  MILSERVE_ASSIGN_OR_RETURN(const auto model, milserve::client::ParseModelRef("example"));
  MILSERVE_ASSIGN_OR_RETURN(const v1::LocalizeResponse answer, client.Localize(model, fresh));
  for (const v1::BagLocalization& bag : answer.bags()) {
    std::cout << "client " << bag.prediction().bag_id() << " " << bag.prediction().label() << " "
              << bag.instances().indexes(0) << "\n";
  }
  return absl::OkStatus();
}

absl::Status Run(const char* known_path, const char* fresh_path, const char* address) {
  MILSERVE_ASSIGN_OR_RETURN(const BagCollection known, milserve::client::ReadBags(known_path));
  MILSERVE_ASSIGN_OR_RETURN(BagCollection fresh, milserve::client::ReadBags(fresh_path));
  MILSERVE_RETURN_IF_ERROR(fresh.MatchFeatures(known.features, known.feature_names));
  MILSERVE_RETURN_IF_ERROR(InProcess(known, fresh));
  return OnServer(known, fresh, address);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: example KNOWN NEW HOST:PORT\n";
    return 2;
  }
  const absl::Status status = Run(argv[1], argv[2], argv[3]);
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
