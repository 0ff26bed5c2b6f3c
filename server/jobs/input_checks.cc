#include "server/jobs/input_checks.h"

#include <algorithm>
#include <set>

#include "core/bags/extraction.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/conventions/groups.h"

namespace milserve::server {
namespace {

absl::Status CheckFeatureNames(const DataSet& data, const v1::ModelSignature& signature,
                               bool by_position) {
  const auto& given = data.feature_names();
  const auto& names = signature.feature_names();
  if (given.empty() || std::ranges::equal(given, names)) return absl::OkStatus();
  if (std::multiset(given.begin(), given.end()) == std::multiset(names.begin(), names.end()))
    return Invalid("it has the model's features in another order; upload them in the model's");
  if (by_position) return absl::OkStatus();
  constexpr char kAdvice[] =
      "; if they are the features of training, in that order, give --by-position (by_position)";
  if (names.empty()) return Invalid("it names its features, and the model does not", kAdvice);
  const auto [ours, theirs] = std::ranges::mismatch(given, names);
  return Invalid("its feature ", ours - given.begin() + 1, " is '", *ours,
                 "', but the model's is '", *theirs, "'", kAdvice);
}

// A model of whole patients must not be tested on their single slides.
absl::Status CheckJoined(const DataSet& data, const v1::ModelSignature& signature) {
  if (!data.study().bag_by.empty() || !NamesASubject(signature.bag_by())) return absl::OkStatus();
  std::set<std::string> groups;
  for (const LabelledBag& bag : data.bags()) {
    if (bag.group.empty() || groups.insert(TextKey(bag.group)).second) continue;
    return Invalid("its group '", bag.group,
                   "' has several bags, but the model takes one bag for each '", signature.bag_by(),
                   "'; join them with --bag-by ", signature.bag_by(),
                   ", or set bag_by if they are joined already");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckTestInput(const DataSet& data, const Model& model, bool by_position) {
  MILSERVE_RETURN_IF_ERROR(CheckSameKind({data.study().encoder, data.study().extraction},
                                         FeatureKind::Of(model.signature())));
  MILSERVE_RETURN_IF_ERROR(model.CheckWidth(data.features()));
  MILSERVE_RETURN_IF_ERROR(CheckFeatureNames(data, model.signature(), by_position));
  return CheckJoined(data, model.signature());
}

}  // namespace milserve::server
