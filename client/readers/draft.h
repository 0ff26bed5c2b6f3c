#ifndef MILSERVE_CLIENT_READERS_DRAFT_H_
#define MILSERVE_CLIENT_READERS_DRAFT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/bag_collection.h"
#include "client/readers/read_options.h"

namespace milserve::client {

// What the reader of a format gives. Bags may still lack rows or labels, and labels
// keep the spaces around them.
struct Draft {
  BagCollection data;
  // With --bag-by: for each bag, the id of the joined bag that it is part of.
  std::vector<std::string> owners;
  // Ids in the label table that match no bag.
  std::vector<std::string> unmatched_labels;
};

// Applies the rules that hold for every format: joins bags, lists or drops those that
// are incomplete, and warns of labels that look alike.
absl::StatusOr<BagCollection> Complete(Draft draft, const ReadOptions& options);

// Sets `held`, a bag's `what`, unless `value` is blank. Two different values are an error.
absl::Status SetOnce(const std::string& bag_id, absl::string_view what, absl::string_view value,
                     std::string& held);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_DRAFT_H_
