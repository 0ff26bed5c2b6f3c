#ifndef MILSERVE_CLIENT_READERS_STUDY_BAG_MATCHER_H_
#define MILSERVE_CLIENT_READERS_STUDY_BAG_MATCHER_H_

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cpp/bag_collection.h"

namespace milserve::client {

// Finds the bags that the rows of a label table or a folds file speak of.
class BagMatcher {
 public:
  // `bags` must outlive the matcher.
  explicit BagMatcher(const std::vector<Bag>& bags);

  size_t bags() const { return bags_.size(); }
  // The position of a bag with this id. Failing that, the id may have further folders in front and
  // an extension such as .svs, or may lack the folders of a file.
  std::optional<size_t> Find(absl::string_view id) const;
  // The same, but an error if it fits several bags, or a different id has claimed that bag.
  absl::StatusOr<std::optional<size_t>> Match(absl::string_view id);

 private:
  std::span<const size_t> Candidates(absl::string_view id) const;

  const std::vector<Bag>& bags_;
  std::unordered_map<std::string, size_t> positions_;
  // The files whose path ends in these folders and name.
  std::unordered_map<std::string, std::vector<size_t>> tails_;
  std::vector<std::string> claims_;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_BAG_MATCHER_H_
