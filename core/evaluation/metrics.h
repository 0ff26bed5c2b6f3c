// Figures of merit on weighted cases. Each is absent where it is undefined.
#ifndef MILSERVE_CORE_EVALUATION_METRICS_H_
#define MILSERVE_CORE_EVALUATION_METRICS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/outcome/survival.h"

namespace milserve {

// Cases sorted once by score, so that resampling them costs no further sort.
class Ranking {
 public:
  struct Areas {
    std::optional<double> auc;
    std::optional<double> average_precision;
    double positives = 0;
    double negatives = 0;
  };

  Ranking(std::span<const double> scores, std::span<const uint8_t> positive);

  // Case i counts weights[i] times; empty counts each once. Equal scores share a rank.
  Areas Measure(std::span<const uint32_t> weights = {}) const;

 private:
  struct Case {
    uint32_t index;
    bool positive;
    bool last_of_its_score;
  };
  // Highest score first.
  std::vector<Case> cases_;
};

// Values sorted once, so that resampling them costs no further sort.
class Ranks {
 public:
  explicit Ranks(std::vector<double> values);

  // The mean rank of each value, where value i stands weights[i] times.
  std::vector<double> Measure(std::span<const uint32_t> weights) const;

 private:
  std::vector<double> values_;
  std::vector<uint32_t> order_;
};

// Harrell's: of the pairs whose order in time is known, the share in which the earlier has the
// higher risk. Equal risks count half. Takes n log n steps.
class Concordance {
 public:
  Concordance(std::span<const TimeToEvent> cases, std::span<const double> risks);

  std::optional<double> Measure(std::span<const uint32_t> weights) const;

 private:
  struct Case {
    TimeToEvent when;
    uint32_t index;
    // From 1; equal for equal risks.
    uint32_t level;
  };
  // Latest first, and at one time the censored before the events.
  std::vector<Case> cases_;
};

// The mean gap between probability and outcome, over ten bins of equal width.
class CalibrationError {
 public:
  void Add(double probability, bool outcome, double weight = 1);
  std::optional<double> Get() const;
  // The mean of the bins' standard errors: about what chance alone adds to the figure.
  double Noise() const;

 private:
  static constexpr size_t kBins = 10;
  double gaps_[kBins] = {};
  double variances_[kBins] = {};
  double weight_ = 0;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_METRICS_H_
