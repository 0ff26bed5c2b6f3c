// Usage: load_generator ADDRESS MODEL ROWS FEATURES SECONDS RATE
// Sends one bag over and over, and prints the rate and latencies as JSON. With a RATE of 0
// each connection sends as fast as it is answered. Otherwise arrivals are Poisson, and a
// latency counts from when the request was due, so a stalled server cannot hide its queue.
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <iostream>
#include <thread>

#include "absl/strings/numbers.h"
#include "milserve/v1/prediction.grpc.pb.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
constexpr size_t kConnections = 4;

struct Load {
  std::string address;
  v1::ClassifyRequest request = {};
  double seconds = 0;
  double rate = 0;
  std::atomic<size_t> failures = 0;
};

std::vector<double> Drive(Load& load, Random random) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  const auto stub = v1::Prediction::NewStub(
      grpc::CreateCustomChannel(load.address, grpc::InsecureChannelCredentials(), arguments));
  const auto call = [&] {
    grpc::ClientContext context;
    v1::ClassifyResponse response;
    load.failures += !stub->Classify(&context, load.request, &response).ok();
  };
  call();
  std::vector<double> latencies;
  const auto end = Clock::now() + Seconds(load.seconds);
  for (auto due = Clock::now() + Seconds(0); Clock::now() < end;) {
    due = load.rate > 0 ? due + Seconds(-std::log1p(-random.Uniform()) * kConnections / load.rate)
                        : Clock::now();
    std::this_thread::sleep_until(due);
    call();
    latencies.push_back(Seconds(Clock::now() - due).count());
  }
  return latencies;
}

int Main(const std::vector<std::string>& words) {
  size_t rows = 0;
  size_t features = 0;
  Load load;
  if (words.size() != 6 || !absl::SimpleAtoi(words[2], &rows) ||
      !absl::SimpleAtoi(words[3], &features) || !absl::SimpleAtod(words[4], &load.seconds) ||
      !absl::SimpleAtod(words[5], &load.rate) || !(load.seconds > 0)) {
    std::cerr << "usage: load_generator ADDRESS MODEL ROWS FEATURES SECONDS RATE\n";
    return 2;
  }
  load.address = words[0];
  load.request.mutable_model()->set_name(words[1]);
  Random random(0);
  const std::vector<float> values = Noise(rows * features, random);
  load.request.add_bags()->mutable_instances()->set_data(values.data(),
                                                         values.size() * sizeof(float));

  std::vector<std::vector<double>> parts(kConnections);
  std::vector<std::jthread> threads(kConnections);
  for (size_t i = 0; i < kConnections; ++i)
    threads[i] = std::jthread([&, i] { parts[i] = Drive(load, Random(i)); });
  threads.clear();
  std::vector<double> all;
  for (const std::vector<double>& part : parts) all.insert(all.end(), part.begin(), part.end());
  std::ranges::sort(all);
  std::cout << R"({"requests": )" << all.size() << R"(, "rate": )" << all.size() / load.seconds
            << R"(, "p50": )" << all[all.size() / 2] << R"(, "p99": )" << all[all.size() * 99 / 100]
            << "}\n";
  return load.failures > 0;
}

}  // namespace
}  // namespace milserve

int main(int argc, char** argv) { return milserve::Main({argv + 1, argv + argc}); }
