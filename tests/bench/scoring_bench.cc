// Times Classify, and the machine's limits, on each instruction set. speed.py runs it.
// Usage: scoring_bench [--benchmark_...] [FOLDER]. It leaves its models in FOLDER.
#include <benchmark/benchmark.h>

#include <array>
#include <fstream>
#include <map>

#include "core/base/logistic.h"
#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/kernels/instruction_set.h"
#include "core/learners/search/detector.h"
#include "core/model/classify.h"
#include "core/model/model_file.h"
#include "tests/bench/peak.h"
#include "tests/core/plain_model.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

struct Shape {
  size_t rows;
  size_t features;
  size_t concepts;
};
constexpr std::array<Shape, 4> kShapes = {
    {{8, 230, 20}, {500, 512, 20}, {10'000, 1024, 20}, {10'000, 1024, 100}}};
constexpr Shape kHuge = {200'000, 1024, 20};

const std::vector<float>& NoiseOf(const Shape& shape) {
  static std::map<size_t, std::vector<float>> made;
  Random random(1);
  std::vector<float>& values = made[shape.rows * shape.features];
  if (values.empty()) values = Noise(shape.rows * shape.features, random);
  return values;
}

void Score(benchmark::State& state, Shape shape, size_t threads) {
  const v1::ModelData data = RandomModel(shape.features, shape.concepts);
  const ModelPtr model = Must(Model::Create(data));
  const BagView bag(NoiseOf(shape), shape.features);
  ThreadPool(threads)
      .Run([&] {
        while (state.KeepRunning()) benchmark::DoNotOptimize(Classify(*model, bag));
        return absl::OkStatus();
      })
      .IgnoreError();
  if (shape.rows == kHuge.rows) return;
  static std::map<std::pair<size_t, size_t>, double> plain;
  const auto [entry, is_new] = plain.try_emplace({shape.rows, shape.concepts});
  if (is_new) entry->second = Sigmoid(ScorePlainly(data, 0, bag).score);
  state.counters["error"] = std::abs(Must(Classify(*model, bag)).probabilities[1] - entry->second);
}

// The hot loops of the default on large bags. Both count the operations of their products alone.
void Project(benchmark::State& state) {
  constexpr Shape kShape = {10'000, 1024, 64};
  Random random(2);
  v1::Preprocessing data;
  data.mutable_center()->Resize(kShape.features, 0);
  data.mutable_scale()->Resize(kShape.features, 1);
  data.set_clip(10);
  for (const float value : Noise(kShape.features * kShape.concepts, random))
    data.add_projection(value / 32);
  const BagScan scan(
      std::make_shared<Preprocessor>(Must(Preprocessor::Create(data, kShape.features))), {});
  const BagView bag(NoiseOf(kShape), kShape.features);
  while (state.KeepRunning())
    benchmark::DoNotOptimize(scan.ForEachBag({&bag, 1}, [](size_t, const BagTotals&) {}, {}));
  state.counters["operations"] = 2.0 * kShape.rows * kShape.features * kShape.concepts;
}

void Detect(benchmark::State& state) {
  constexpr size_t kUnits = search::Detector::kUnits;
  Random random(3);
  const Matrix tile = NoiseMatrix(48, 64, random);
  const search::Detector detector({NoiseMatrix(kUnits, tile.columns(), random),
                                   NoiseMatrix(1, kUnits, random), NoiseMatrix(1, kUnits, random),
                                   Matrix(1, 1)});
  std::vector<float> scores(tile.rows());
  while (state.KeepRunning()) detector.Score(tile.view(), scores.data());
  state.counters["operations"] = 2.0 * tile.rows() * tile.columns() * kUnits;
}

void Peak(benchmark::State& state) {
  float sink = 0;
  while (state.KeepRunning()) state.counters["operations"] = MultiplyAdds(100'000, sink);
}

// Of the same memory as the bags of 10,000 rows.
void Bandwidth(benchmark::State& state) {
  const std::vector<float>& values = NoiseOf(kShapes.back());
  while (state.KeepRunning()) benchmark::DoNotOptimize(ReadAll(values));
  state.counters["bytes"] = values.size() * sizeof(float);
}

template <typename Body>
void Register(const std::string& name, const std::string& set, Body body) {
  benchmark::RegisterBenchmark(name.c_str(), [=](benchmark::State& state) {
    if (UseInstructionSet(set).ok()) body(state);
  })->Unit(benchmark::kMicrosecond);
}

void RegisterAll() {
  for (const std::string& set : InstructionSets()) {
    if (set == "SCALAR" || set == "EMU128") continue;
    for (const Shape& shape : kShapes) {
      Register(absl::StrCat(set, "/", shape.rows, "/", shape.features, "/", shape.concepts), set,
               [shape](benchmark::State& state) { Score(state, shape, 1); });
    }
    Register(set + "/projection", set, Project);
    Register(set + "/detector", set, Detect);
    Register(set + "/peak", set, Peak);
    Register(set + "/bandwidth", set, Bandwidth);
  }
  for (const size_t threads : {1, 2}) {
    Register(absl::StrCat("threads/", threads), "",
             [threads](benchmark::State& state) { Score(state, kHuge, threads); });
  }
}

void WriteModels(const std::string& folder) {
  for (const Shape& shape : kShapes) {
    std::ofstream(absl::StrCat(folder, "/", shape.features, "-", shape.concepts, ".model"),
                  std::ios::binary)
        << WriteModelFile(RandomModel(shape.features, shape.concepts));
  }
}

}  // namespace
}  // namespace milserve

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc > 1) milserve::WriteModels(argv[1]);
  milserve::RegisterAll();
  benchmark::RunSpecifiedBenchmarks();
}
