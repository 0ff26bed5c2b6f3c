// Results as single HTML files that work offline.
#ifndef MILSERVE_CLIENT_REPORT_PAGES_H_
#define MILSERVE_CLIENT_REPORT_PAGES_H_

#include <optional>
#include <ostream>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "client/cpp/bag_collection.h"
#include "milserve/v1/prediction.pb.h"
#include "milserve/v1/training.pb.h"

namespace milserve::client {

// InvalidArgument if a page with that many heat maps of each bag would be more than a browser
// can open.
absl::Status CheckPageSize(const BagCollection& data, size_t maps = 1);

// `answers` are those for `data`, with every instance: one, or one for each label that the page
// offers. `tile_size` replaces the slides' own.
void WriteLocalizationPage(const BagCollection& data, std::span<const v1::LocalizeResponse> answers,
                           std::optional<double> tile_size, std::ostream& out);

// `job` is an evaluation that succeeded.
void WriteEvaluationPage(const v1::Job& job, std::span<const v1::HeldOutPrediction> predictions,
                         std::span<const std::string> warnings, std::ostream& out);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_REPORT_PAGES_H_
