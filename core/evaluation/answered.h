#ifndef MILSERVE_CORE_EVALUATION_ANSWERED_H_
#define MILSERVE_CORE_EVALUATION_ANSWERED_H_

#include <span>

#include "milserve/v1/evaluation.pb.h"

namespace milserve {

// For a task of classes: the accuracy that is left when answers are withheld by their status, or by
// how near they are to another class. All repeats are pooled.
void WriteAnswered(std::span<const v1::SplitResult> results, v1::EvaluationReport& report);

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_ANSWERED_H_
