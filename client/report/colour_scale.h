#ifndef MILSERVE_CLIENT_REPORT_COLOUR_SCALE_H_
#define MILSERVE_CLIENT_REPORT_COLOUR_SCALE_H_

#include <span>

#include "milserve/v1/prediction.pb.h"

namespace milserve::client {

// One scale for all bags, so that their heat maps can be compared. Each side of `centre` is
// stretched to its own extreme, but a side with next to nothing stays pale.
struct ColourScale {
  // Takes in the cut-offs. The centre is 0, or for regression the mean score.
  static ColourScale OfScores(std::span<const v1::LocalizeResponse> answers);
  static ColourScale OfContributions(std::span<const v1::LocalizeResponse> answers);

  // From -1 at `low` to 1 at `high`.
  double Share(double value) const {
    return (value - centre) / (value < centre ? centre - low : high - centre);
  }

  double low;
  double centre;
  double high;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_REPORT_COLOUR_SCALE_H_
