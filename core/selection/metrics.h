// Figures of merit on weighted cases. Each is absent where it is undefined.
#ifndef MILSERVE_CORE_SELECTION_METRICS_H_
#define MILSERVE_CORE_SELECTION_METRICS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace milserve {

// Cases sorted once by score, so that resampling them costs no further sort.
class Ranking {
 public:
  struct Areas {
    std::optional<double> auc;
    std::optional<double> average_precision;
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

// A weighted mean.
class Mean {
 public:
  void Add(std::optional<double> value, double weight = 1) {
    if (!value) return;
    sum_ += *value * weight;
    weight_ += weight;
  }
  std::optional<double> Get() const {
    return weight_ > 0 ? std::optional(sum_ / weight_) : std::nullopt;
  }

 private:
  double sum_ = 0;
  double weight_ = 0;
};

// The mean gap between probability and outcome, over ten bins of equal width.
class CalibrationError {
 public:
  void Add(double probability, bool outcome, double weight = 1);
  std::optional<double> Get() const;

 private:
  static constexpr size_t kBins = 10;
  double gaps_[kBins] = {};
  double weight_ = 0;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_METRICS_H_
