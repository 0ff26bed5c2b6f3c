// Columns that say where or when an instance was measured, and nothing about it.
#ifndef MILSERVE_CLIENT_READERS_STUDY_NUISANCE_H_
#define MILSERVE_CLIENT_READERS_STUDY_NUISANCE_H_

#include <span>
#include <string>

#include "absl/status/status.h"
#include "client/cpp/bag_collection.h"

namespace milserve::client {

// Whether the name is that of a batch, a site or a cluster.
bool NamesANuisance(const std::string& name);

// An error if a feature is named like a batch, a site, a cluster or an id, and is not one to
// `keep`.
absl::Status RefuseNuisanceFeatures(const BagCollection& data, std::span<const std::string> keep);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_NUISANCE_H_
