// Words a result once, for the terminal, the pages and Python to draw.
#ifndef MILSERVE_CORE_WORDING_DESCRIBE_H_
#define MILSERVE_CORE_WORDING_DESCRIBE_H_

#include <span>
#include <string>

#include "milserve/v1/models.pb.h"
#include "milserve/v1/training.pb.h"

namespace milserve {

// Of the names of facts, columns and figures. Users' names stay as they are.
enum class Lettering { kLowerCase, kCapitals };

// `warnings` are shown with it.
v1::Document DescribeJob(const v1::Job& job, std::span<const std::string> warnings,
                         Lettering lettering);
v1::Document DescribeModel(const v1::GetModelResponse& model, Lettering lettering);
v1::Document DescribeComparison(const v1::Comparison& comparison, const std::string& first_job,
                                const std::string& second_job, Lettering lettering);

}  // namespace milserve

#endif  // MILSERVE_CORE_WORDING_DESCRIBE_H_
