#ifndef MILSERVE_CLIENT_READERS_STUDY_LABELS_H_
#define MILSERVE_CLIENT_READERS_STUDY_LABELS_H_

#include "absl/status/status.h"
#include "client/cpp/bag_collection.h"

namespace milserve::client {

// Gives each class one spelling. An error if it is unclear whether two labels are one class.
absl::Status UnifyLabels(BagCollection& data);

// An error if the labels are numbers that look measured, and not like the codes of classes.
absl::Status RefuseMeasurements(const BagCollection& data);

// Among three or more classes, one of a single bag is most likely a slip.
absl::Status RefuseLoneClasses(const BagCollection& data);

void WarnOfOneClass(BagCollection& data);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_LABELS_H_
