#ifndef MILSERVE_CLIENT_REPORT_COLOUR_SCALE_H_
#define MILSERVE_CLIENT_REPORT_COLOUR_SCALE_H_

#include <algorithm>
#include <span>
#include <string>

#include "milserve/v1/models.pb.h"
#include "milserve/v1/prediction.pb.h"

namespace milserve::client {

// One scale for many bags, so that their heat maps can be compared. Each side of 0 is stretched to
// its own end, but a side with next to nothing stays pale. web/draw/colour.js does the same.
struct ColourScale {
  static ColourScale Between(double low, double high);
  // The model's own range of instance scores for `target`, or, if it records none, that of the
  // answers. Either takes in the cut-off.
  static ColourScale OfScores(const v1::GetModelResponse& model,
                              std::span<const v1::LocalizeResponse> answers,
                              const std::string& target);
  static ColourScale OfContributions(std::span<const v1::LocalizeResponse> answers);

  // From -1 at `low` and below to 1 at `high` and above.
  double Share(double value) const {
    return std::clamp(value / (value < 0 ? -low : high), -1.0, 1.0);
  }

  double low = 0;
  double high = 0;
  // Whether it holds for every bag that the model scores.
  bool of_model = false;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_REPORT_COLOUR_SCALE_H_
