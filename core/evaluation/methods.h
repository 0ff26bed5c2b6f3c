#ifndef MILSERVE_CORE_EVALUATION_METHODS_H_
#define MILSERVE_CORE_EVALUATION_METHODS_H_

#include <span>
#include <string>

#include "core/bags/data_set.h"
#include "milserve/v1/evaluation.pb.h"

namespace milserve {

// A paragraph for a paper, on how a report was made from those results. It has its provenance.
std::string DescribeMethods(const DataSet& data, const v1::EvaluationReport& report,
                            std::span<const v1::SplitResult> results, bool cross_validated);

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_METHODS_H_
