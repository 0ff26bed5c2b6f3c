#ifndef MILSERVE_TESTS_CORE_PLAIN_MODEL_H_
#define MILSERVE_TESTS_CORE_PLAIN_MODEL_H_

#include <vector>

#include "core/bags/bag_view.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

struct PlainAnswer {
  double score = 0;
  std::vector<double> contributions;
};

// One of the model's scores, straight from docs/model-file.md, in double precision and
// sharing no code with the product.
PlainAnswer ScorePlainly(const v1::ModelData& model, int score, BagView bag);
// The instance score of a single row.
double ScoreInstancePlainly(const v1::ModelData& model, int score, BagView row);

}  // namespace milserve

#endif  // MILSERVE_TESTS_CORE_PLAIN_MODEL_H_
