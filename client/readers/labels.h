#ifndef MILSERVE_CLIENT_READERS_LABELS_H_
#define MILSERVE_CLIENT_READERS_LABELS_H_

#include "absl/status/status.h"
#include "client/cpp/bag_collection.h"

namespace milserve::client {

// Takes the spaces from around each label, and warns of labels that look like slips.
absl::Status TrimAndCheckLabels(BagCollection& data);

void WarnOfOneClass(BagCollection& data);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_LABELS_H_
