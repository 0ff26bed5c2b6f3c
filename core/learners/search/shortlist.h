#ifndef MILSERVE_CORE_LEARNERS_SEARCH_SHORTLIST_H_
#define MILSERVE_CORE_LEARNERS_SEARCH_SHORTLIST_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/learners/workspace.h"

namespace milserve::search {

// The best-scored instances of a bag, best first.
struct Shortlist {
  // How many are kept of a bag of that size.
  static size_t Length(size_t rows) { return std::min(rows, std::clamp<size_t>(rows / 4, 8, 64)); }
  // Of these rows, with a score for each.
  static Shortlist Best(std::span<const uint32_t> rows, std::span<const float> scores,
                        size_t length);

  std::span<const uint32_t> First(size_t count) const {
    return std::span(rows).first(std::min(count, rows.size()));
  }

  std::vector<uint32_t> rows;
  std::vector<float> scores;
};

// Gets a tile with its rows' squared lengths, and fills out[ranking][row].
using TileScorer = absl::FunctionRef<void(Rows rows, const float* norms, MutableRows out)>;

// Reads a bag once, for a shortlist by each of several rankings.
absl::StatusOr<std::vector<Shortlist>> ShortlistBag(const Workspace& space, size_t bag,
                                                    size_t rankings, TileScorer score,
                                                    Progress progress);

// Some rows of one bag.
struct Pick {
  uint32_t bag;
  std::span<const uint32_t> rows;
};

// Their preprocessed values, one after the other.
absl::StatusOr<Matrix> Gather(const Workspace& space, std::span<const Pick> picks);

}  // namespace milserve::search

#endif  // MILSERVE_CORE_LEARNERS_SEARCH_SHORTLIST_H_
