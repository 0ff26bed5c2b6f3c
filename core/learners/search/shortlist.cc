#include "core/learners/search/shortlist.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace milserve::search {

Shortlist Shortlist::Best(std::span<const uint32_t> rows, std::span<const float> scores,
                          size_t length) {
  std::vector<std::pair<float, uint32_t>> order(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) order[i] = {-scores[i], rows[i]};
  std::ranges::sort(order);
  order.resize(std::min(order.size(), length));
  Shortlist best;
  for (const auto& [opposite, row] : order) {
    best.rows.push_back(row);
    best.scores.push_back(-opposite);
  }
  return best;
}

absl::StatusOr<std::vector<Shortlist>> ShortlistBag(const Workspace& space, size_t bag,
                                                    size_t rankings, TileScorer score,
                                                    Progress progress) {
  const size_t length = Shortlist::Length(space.bags()[bag].rows());
  std::vector<Shortlist> lists(rankings);
  // What a row must beat.
  std::vector<float> bars(rankings, -HUGE_VALF);
  Floats buffer;
  const auto offer = [&](size_t first, Rows rows, const float* norms) {
    const MutableRows scores = Reuse(buffer, rankings, rows.rows);
    score(rows, norms, scores);
    for (size_t k = 0; k < rankings; ++k) {
      Shortlist& list = lists[k];
      for (size_t row = 0; row < rows.rows; ++row) {
        if (scores.Row(k)[row] <= bars[k]) continue;
        list.rows.push_back(first + row);
        list.scores.push_back(std::isnan(scores.Row(k)[row]) ? 0 : scores.Row(k)[row]);
      }
      if (list.rows.size() < 2 * length) continue;
      list = Shortlist::Best(list.rows, list.scores, length);
      bars[k] = list.scores.back();
    }
  };
  MILSERVE_RETURN_IF_ERROR(space.ForEachTile(bag, offer, progress));
  for (Shortlist& list : lists) list = Shortlist::Best(list.rows, list.scores, length);
  return lists;
}

absl::StatusOr<Matrix> Gather(const Workspace& space, std::span<const Pick> picks) {
  size_t count = 0;
  for (const Pick& pick : picks) count += pick.rows.size();
  Matrix rows(count, space.preprocessor()->width());
  size_t first = 0;
  for (const Pick& pick : picks) {
    MILSERVE_RETURN_IF_ERROR(space.preprocessor()->ApplyAndCompact(
        space.bags()[pick.bag], pick.rows, rows.mutable_view().Slice(first, pick.rows.size())));
    first += pick.rows.size();
  }
  return rows;
}

}  // namespace milserve::search
