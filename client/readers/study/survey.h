#ifndef MILSERVE_CLIENT_READERS_STUDY_SURVEY_H_
#define MILSERVE_CLIENT_READERS_STUDY_SURVEY_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/bag_collection.h"

namespace milserve::client {

// What only the features themselves can show.
struct Survey {
  // Positions, from 0, of the features that never vary. Training ignores them.
  std::vector<size_t> constant_features;
  // Positions of the features that give the label away.
  std::vector<size_t> leaking_features;
  // Of bags with the same instances.
  std::vector<std::string> warnings;
};

// Reads every value once, and keeps a few numbers for each class and feature.
absl::StatusOr<Survey> SurveyBags(const BagCollection& data, const Progress& progress = {});

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_SURVEY_H_
