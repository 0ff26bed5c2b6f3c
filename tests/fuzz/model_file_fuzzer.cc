// Loads the input as a model file, and again under a valid checksum so that the checks
// behind it are reached. Whatever loads must answer with finite numbers or refuse.
// The .binpb seeds are the ModelData of tiny exported models.
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "core/model/localize.h"
#include "core/model/model_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  milserve::ReadModelFile({reinterpret_cast<const char*>(data), size}).IgnoreError();
  milserve::v1::ModelData content;
  if (!content.ParseFromArray(data, static_cast<int>(size))) return 0;
  const auto opened = milserve::ReadModelFile(milserve::WriteModelFile(content));
  if (!opened.ok()) return 0;
  std::vector<float> values(7 * opened->model->features());
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(data[i % size]) / 64 - 2;
  const auto found =
      milserve::Localize(*opened->model, milserve::BagView(values, opened->model->features()));
  if (!found.ok()) return 0;
  for (const float score : found->instance_scores) {
    if (!std::isfinite(score + found->score + found->base)) std::abort();
  }
  return 0;
}
