// Usage: load_generator ADDRESS MODEL ROWS FEATURES CONNECTIONS SECONDS RATE
// Sends one bag over and over, and prints the rate, latencies and status codes as JSON. With a
// RATE of 0 each connection sends as fast as it is answered. Otherwise arrivals are Poisson, and
// a latency counts from when the request was due, so a stalled server cannot hide its queue.
// Errors other than a refusal for room go to standard error.
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <thread>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "milserve/v1/prediction.pb.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Load {
  std::string address;
  // Serialized once, so that the generator leaves the cores to the server.
  grpc::Slice request = {};
  size_t connections = 0;
  double seconds = 0;
  double rate = 0;
};

struct Outcome {
  grpc::StatusCode code;
  double latency;
};

grpc::StatusCode Classify(grpc::GenericStub& stub, grpc::CompletionQueue& queue, const Load& load) {
  grpc::ClientContext context;
  grpc::ByteBuffer response;
  grpc::Status status;
  const auto call = stub.PrepareUnaryCall(&context, "/milserve.v1.Prediction/Classify",
                                          grpc::ByteBuffer(&load.request, 1), &queue);
  call->StartCall();
  call->Finish(&response, &status, &status);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  if (!status.ok() && status.error_code() != grpc::StatusCode::RESOURCE_EXHAUSTED)
    std::cerr << absl::StrCat(status.error_message(), "\n");
  return status.error_code();
}

std::vector<Outcome> Drive(const Load& load, Random random) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  const auto channel =
      grpc::CreateCustomChannel(load.address, grpc::InsecureChannelCredentials(), arguments);
  channel->WaitForConnected(std::chrono::system_clock::now() + std::chrono::seconds(10));
  grpc::GenericStub stub(channel);
  grpc::CompletionQueue queue;
  std::vector<Outcome> outcomes;
  const auto end = Clock::now() + Seconds(load.seconds);
  auto due = Clock::now() + Seconds(0);
  do {
    due = load.rate > 0
              ? due + Seconds(-std::log1p(-random.Uniform()) * load.connections / load.rate)
              : Clock::now();
    std::this_thread::sleep_until(due);
    const grpc::StatusCode code = Classify(stub, queue, load);
    outcomes.push_back({code, Seconds(Clock::now() - due).count()});
  } while (Clock::now() < end);
  return outcomes;
}

void Report(const std::vector<std::vector<Outcome>>& connections, double seconds) {
  std::map<std::string, size_t> codes;
  std::vector<double> latencies;
  for (const std::vector<Outcome>& outcomes : connections) {
    for (const auto& [code, latency] : outcomes) {
      ++codes[absl::StrCat("\"", absl::StatusCodeToString(absl::StatusCode{code}), "\"")];
      latencies.push_back(latency);
    }
  }
  std::ranges::sort(latencies);
  std::cout << R"({"rate": )" << latencies.size() / seconds << R"(, "p50": )"
            << latencies[latencies.size() / 2] << R"(, "p99": )"
            << latencies[latencies.size() * 99 / 100] << R"(, "codes": {)"
            << absl::StrJoin(codes, ", ", absl::PairFormatter(": ")) << "}}\n";
}

int Main(const std::vector<std::string>& words) {
  size_t rows = 0;
  size_t features = 0;
  Load load;
  if (words.size() != 7 || !absl::SimpleAtoi(words[2], &rows) ||
      !absl::SimpleAtoi(words[3], &features) || !absl::SimpleAtoi(words[4], &load.connections) ||
      !absl::SimpleAtod(words[5], &load.seconds) || !absl::SimpleAtod(words[6], &load.rate) ||
      load.connections == 0 || !(load.seconds > 0)) {
    std::cerr << "usage: load_generator ADDRESS MODEL ROWS FEATURES CONNECTIONS SECONDS RATE\n";
    return 2;
  }
  load.address = words[0];
  v1::ClassifyRequest request;
  request.mutable_model()->set_name(words[1]);
  Random random(0);
  const std::vector<float> values = Noise(rows * features, random);
  v1::Instances& instances = *request.add_bags()->mutable_instances();
  instances.set_features(features);
  instances.set_data(values.data(), values.size() * sizeof(float));
  load.request = grpc::Slice(request.SerializeAsString());

  std::vector<std::vector<Outcome>> outcomes(load.connections);
  std::vector<std::jthread> threads(load.connections);
  for (size_t i = 0; i < load.connections; ++i)
    threads[i] = std::jthread([&, i] { outcomes[i] = Drive(load, Random(i)); });
  threads.clear();
  Report(outcomes, load.seconds);
  return 0;
}

}  // namespace
}  // namespace milserve

int main(int argc, char** argv) { return milserve::Main({argv + 1, argv + argc}); }
