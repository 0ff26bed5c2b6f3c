// Facts about a whole bag, such as age and sex, which enter its score beside the instances.
#ifndef MILSERVE_CORE_OUTCOME_COVARIATES_H_
#define MILSERVE_CORE_OUTCOME_COVARIATES_H_

#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// By name, as the user wrote them.
using CovariateValues = std::map<std::string, std::string>;

CovariateValues CovariatesOf(const DataSet& data, size_t bag);

// The covariates as a signature holds them, with their means over `bags`. A category that only
// other bags of the data set have gets the share 0. InvalidArgument past a limit, or if a
// covariate mixes numbers with words.
absl::StatusOr<std::vector<v1::Covariate>> FitCovariates(const DataSet& data,
                                                         std::span<const uint32_t> bags);

// InvalidArgument unless the signature's covariates are well formed.
absl::Status CheckCovariates(const v1::ModelSignature& model);

// How many numbers EncodeCovariates gives.
size_t CovariateColumns(const v1::ModelSignature& model);

struct EncodedCovariates {
  // For each number, and each category's indicator, how far it is from its mean.
  std::vector<double> columns;
  size_t imputed = 0;
  // InvalidArgument, naming it, if a number lies far outside its training range.
  absl::Status ranges;
};

// InvalidArgument, naming the covariate, if it is absent, of an unknown category or no number;
// also if its value is missing, unless the model imputes.
absl::StatusOr<EncodedCovariates> EncodeCovariates(const v1::ModelSignature& model,
                                                   const CovariateValues& values);

}  // namespace milserve

#endif  // MILSERVE_CORE_OUTCOME_COVARIATES_H_
