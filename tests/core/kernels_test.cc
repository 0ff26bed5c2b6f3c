// Each kernel against a plain loop, on every instruction set and at awkward sizes.
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numeric>

#include "core/kernels/distances.h"
#include "core/kernels/instruction_set.h"
#include "core/kernels/pooling.h"
#include "core/kernels/scaling.h"
#include "core/kernels/splits.h"
#include "core/kernels/training.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

constexpr std::array<size_t, 9> kSizes = {1, 3, 7, 8, 15, 16, 17, 33, 70};

// Relative for large values, absolute for small.
testing::AssertionResult Close(double actual, double expected, double tolerance = 2e-5) {
  if (std::abs(actual - expected) <= tolerance * (1 + std::abs(expected)))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << actual << " is not " << expected;
}

template <typename Term>
double SumOf(size_t count, const Term& term) {
  double sum = 0;
  for (size_t i = 0; i < count; ++i) sum += term(i);
  return sum;
}

class Kernels : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { ASSERT_TRUE(UseInstructionSet(GetParam()).ok()); }
  void TearDown() override { ASSERT_TRUE(UseInstructionSet("").ok()); }

  Matrix Any(size_t rows, size_t columns) { return NoiseMatrix(rows, columns, random_); }
  Floats Any(size_t count) { return PaddedCopy(Noise(count, random_)); }
  // Coarse, so that there are ties.
  Matrix AnyDistances(size_t rows, size_t columns) {
    std::vector<float> values(rows * columns);
    for (float& value : values) value = random_.Below(12) / 2.0F;
    return Matrix::FromDense<float>(values, columns);
  }
  static std::vector<float> Column(const Matrix& table, size_t k, size_t first, size_t end) {
    std::vector<float> column;
    for (size_t row = first; row < end; ++row) column.push_back(table.Row(row)[k]);
    return column;
  }

  Random random_{1};
};

INSTANTIATE_TEST_SUITE_P(All, Kernels, testing::ValuesIn(InstructionSets()),
                         [](const auto& one) { return one.param; });

TEST_P(Kernels, Distances) {
  for (const size_t width : kSizes) {
    for (const size_t count : kSizes) {
      const Matrix rows = Any(1 + (width + count) % 19 + (width == count ? 48 : 0), width);
      const Matrix points = Any(count, width);
      std::vector<float> norms(rows.rows());
      std::vector<float> to_first(rows.rows());
      SquaredNorms(rows.view(), norms.data());
      SquaredDistancesToPoint(rows.view(), norms.data(), points.Row(0), to_first.data());
      for (const auto layout : {PointSet::Layout::kByPoint, PointSet::Layout::kByFeature}) {
        const PointSet set(points.view(), layout);
        Matrix products(rows.rows(), count);
        Matrix distances(rows.rows(), count);
        Matrix alone(1, count);
        Products(rows.view(), set, products.mutable_view());
        SquaredDistances(rows.view(), norms.data(), set, distances.mutable_view(), "to prefetch");
        std::vector<float> least = norms;
        std::vector<uint32_t> nearest(rows.rows());
        FindNearest(rows.view(), least.data(), set, least.data(), nearest.data());
        for (size_t j = 0; j < rows.rows(); ++j) {
          const std::span own(distances.Row(j), count);
          ASSERT_EQ(nearest[j], std::ranges::min_element(own) - own.begin());
          ASSERT_EQ(least[j], std::ranges::min(own));
          SquaredDistances(rows.view().Slice(j, 1), &norms[j], set, alone.mutable_view());
          ASSERT_TRUE(Close(to_first[j], distances.Row(j)[0]));
          for (size_t k = 0; k < count; ++k) {
            ASSERT_TRUE(Close(products.Row(j)[k], SumOf(width, [&](size_t i) {
                                return rows.Row(j)[i] * points.Row(k)[i];
                              })));
            ASSERT_TRUE(Close(distances.Row(j)[k], SumOf(width, [&](size_t i) {
                                return std::pow(rows.Row(j)[i] - points.Row(k)[i], 2);
                              })));
            ASSERT_EQ(alone.Row(0)[k], distances.Row(j)[k]);
          }
        }
      }
    }
  }
}

TEST_P(Kernels, WeightedSums) {
  std::vector<uint32_t> chosen = random_.Sample(90, 67);
  for (const size_t width : {1, 17, 81, 113}) {
    for (const size_t count : {1, 2, 5, 7, 19}) {
      const Matrix rows = Any(90, width);
      const Matrix weights = Any(90, count);
      const Floats factors = Any(chosen.size());
      Matrix sums(count, width);
      Matrix sum(1, width);
      AddWeightedRows(rows.view(), weights.view(), chosen, sums.mutable_view(),
                      rows.view().Bytes(45, 90));
      AddScaledRows(rows.view(), chosen, factors.data(), sum.Row(0));
      for (size_t i = 0; i < width; ++i) {
        ASSERT_TRUE(Close(sum.Row(0)[i], SumOf(67, [&](size_t j) {
                            return factors[j] * rows.Row(chosen[j])[i];
                          })));
        for (size_t k = 0; k < count; ++k) {
          ASSERT_TRUE(Close(sums.Row(k)[i], SumOf(67, [&](size_t j) {
                              return weights.Row(chosen[j])[k] * rows.Row(chosen[j])[i];
                            })));
        }
      }
    }
  }
}

TEST_P(Kernels, ScalingOfBothElementTypes) {
  for (const size_t width : kSizes) {
    // Halves between 1/8 and 8, of either sign, and the same as floats. Both start misaligned.
    std::vector<uint16_t> halves(1 + 3 * width);
    for (uint16_t& bits : halves) bits = (0x3000 + random_.Below(0x1800)) | random_.Below(2) << 15;
    const BagView narrow(&halves[1], 3, width, ElementType::kFloat16);
    std::vector<float> floats(1);
    for (size_t i = 0; i < 3 * width; ++i) floats.push_back(narrow.At(i / width, i % width));
    const BagView wide(&floats[1], 3, width, ElementType::kFloat32);
    Matrix out(3, width);
    float norms[3];
    float radii[3];
    for (const BagView raw : {narrow, wide}) {
      for (const float option : {0, 2}) {
        const RowScaling scaling{Any(width), Any(width), option, option};
        ASSERT_TRUE(ScaleRows(raw, scaling, out.mutable_view(), norms, radii));
        const auto plain = [&](size_t i) {
          const float value = (raw.At(2, i) - scaling.center[i]) * scaling.scale[i];
          return option > 0 ? std::clamp(value, -option, option) : value;
        };
        const double squares = SumOf(width, [&](size_t i) { return plain(i) * plain(i); });
        ASSERT_TRUE(Close(radii[2], squares));
        ASSERT_TRUE(Close(norms[2], option > 0 ? option : squares));
        for (size_t i = 0; i < width; ++i)
          ASSERT_TRUE(Close(out.Row(2)[i], plain(i) * std::sqrt(norms[2] / squares)));
      }
    }
    // Even where the feature is dropped and the rest is clipped.
    halves.back() = 0x7C00;
    floats.back() = NAN;
    for (const BagView raw : {narrow, wide}) {
      EXPECT_FALSE(
          ScaleRows(raw, {Any(width), Floats(Padded(width)), 1}, out.mutable_view(), norms, radii));
    }
  }
}

TEST_P(Kernels, ColumnSumsWithinBoundsAndAroundGaps) {
  for (const size_t width : kSizes) {
    std::vector<float> values = Noise(5 * width, random_);
    for (size_t i = 0; i < values.size(); i += 7) values[i] = NAN;
    const BagView raw(values, width);
    Matrix bounds(kColumnBounds, width);
    std::fill_n(bounds.Row(kFloor), width, -1.0F);
    std::fill_n(bounds.Row(kCeiling), width, 1.5F);
    Matrix sums(kColumnSums, width);
    SumColumns(raw, bounds.view(), sums.mutable_view());
    for (size_t i = 0; i < width; ++i) {
      const float shift = std::isnan(values[i]) ? 0 : std::clamp(values[i], -1.0F, 1.5F);
      std::vector<float> known = {shift};
      for (size_t row = 0; row < 5; ++row) {
        if (!std::isnan(raw.At(row, i))) known.push_back(std::clamp(raw.At(row, i), -1.0F, 1.5F));
      }
      const auto shifted = [&](size_t j) { return known[j] - shift; };
      ASSERT_EQ(sums.Row(kShift)[i], shift);
      ASSERT_EQ(sums.Row(kKnown)[i], known.size() - 1);
      ASSERT_TRUE(Close(sums.Row(kShiftedSum)[i], SumOf(known.size(), shifted)));
      ASSERT_TRUE(Close(sums.Row(kShiftedSquares)[i],
                        SumOf(known.size(), [&](size_t j) { return shifted(j) * shifted(j); })));
      ASSERT_EQ(sums.Row(kLowest)[i], std::ranges::min(known));
      ASSERT_EQ(sums.Row(kHighest)[i], std::ranges::max(known));
    }
  }
}

TEST_P(Kernels, RangesInPiecesAndSharingThem) {
  for (const size_t width : kSizes) {
    const Matrix rows = AnyDistances(11, width);
    const Matrix amounts = Any(3, width);
    Matrix ranges = EmptyRanges(width);
    Matrix other = EmptyRanges(width);
    AddRanges(rows.view().Slice(0, 2), ranges.mutable_view());
    AddRanges(rows.view().Slice(2, 5), ranges.mutable_view());
    AddRanges(rows.view().Slice(7, 4), other.mutable_view());
    MergeRanges(ranges.mutable_view(), other.view());
    std::vector<double> shares(11);
    ShareRanges(rows.view(), ranges.view(), amounts.view(), shares.data());
    std::vector<double> plain(11);
    for (size_t k = 0; k < width; ++k) {
      const std::vector<float> column = Column(rows, k, 0, 11);
      const auto [least, greatest] = std::ranges::minmax(column);
      ASSERT_EQ(ranges.Row(kTotal)[k], std::accumulate(column.begin(), column.end(), 0.0F));
      ASSERT_EQ(ranges.Row(kLeast)[k], least);
      ASSERT_EQ(ranges.Row(kGreatest)[k], greatest);
      ASSERT_EQ(ranges.Row(kLeastTies)[k], std::ranges::count(column, least));
      ASSERT_EQ(ranges.Row(kGreatestTies)[k], std::ranges::count(column, greatest));
      for (size_t j = 0; j < 11; ++j) {
        plain[j] += column[j] * amounts.Row(kTotal)[k] +
                    (column[j] == least) * amounts.Row(kLeast)[k] +
                    (column[j] == greatest) * amounts.Row(kGreatest)[k];
      }
    }
    for (size_t j = 0; j < 11; ++j) ASSERT_TRUE(Close(shares[j], plain[j]));
  }
}

// By how much a split lowers the squared error about the means of its sides.
double PlainGain(const Matrix& responses, std::span<const uint32_t> bags,
                 const std::vector<bool>& left) {
  const auto squares = [&](const auto& counts) {
    return SumOf(responses.columns(), [&](size_t k) {
      const double sum =
          SumOf(bags.size(), [&](size_t i) { return counts(i) * responses.Row(bags[i])[k]; });
      return sum * sum / SumOf(bags.size(), counts);
    });
  };
  return squares([&](size_t i) { return left[i] ? 1.0 : 0.0; }) +
         squares([&](size_t i) { return left[i] ? 0.0 : 1.0; }) -
         squares([](size_t) { return 1.0; });
}

TEST_P(Kernels, SplitsOfNeighbouringColumns) {
  constexpr size_t kFirst = 3;
  const std::vector<uint32_t> bags = {0, 2, 3, 5, 6, 7, 10};
  Matrix table = Any(11, kFirst + Splits::kCount);
  for (const uint32_t bag : bags) table.Row(bag)[kFirst] = 2 + bag * 1e-6F;
  Floats fractions(Splits::kCount);
  for (float& fraction : fractions) fraction = 0.01 + 0.98 * random_.Uniform();
  for (const size_t outputs : kSizes) {
    const Matrix responses = Any(11, outputs);
    Floats means(Padded(outputs));
    for (size_t k = 0; k < outputs; ++k) {
      means[k] =
          SumOf(bags.size(), [&](size_t i) { return responses.Row(bags[i])[k]; }) / bags.size();
    }
    const Splits splits =
        TrySplits(table.view(), kFirst, bags, responses.view(), means.data(), fractions.data());
    EXPECT_EQ(splits.gains[0], -1);
    for (size_t i = 1; i < Splits::kCount; ++i) {
      const std::vector<float> values = Column(table.Take(bags), kFirst + i, 0, bags.size());
      const auto [least, most] = std::ranges::minmax(values);
      ASSERT_TRUE(Close(splits.thresholds[i], std::lerp(least, most, fractions[i])));
      std::vector<bool> left(values.size());
      for (size_t j = 0; j < left.size(); ++j) left[j] = values[j] <= splits.thresholds[i];
      ASSERT_TRUE(Close(splits.gains[i], PlainGain(responses, bags, left)));
    }
  }
}

TEST_P(Kernels, SoftMaxima) {
  const std::vector<uint32_t> starts = {0, 1, 8, 11};
  for (const size_t count : kSizes) {
    const Matrix values = Any(11, count);
    Matrix shares = values;
    Matrix out(3, count);
    SoftMaxima(shares.mutable_view(), starts, 3, out.mutable_view());
    for (size_t bag = 0; bag < 3; ++bag) {
      for (size_t k = 0; k < count; ++k) {
        const std::vector<float> own = Column(values, k, starts[bag], starts[bag + 1]);
        const double mass = SumOf(own.size(), [&](size_t j) { return std::exp(3.0 * own[j]); });
        ASSERT_TRUE(Close(out.Row(bag)[k], std::log(mass / own.size()) / 3));
        ASSERT_TRUE(Close(shares.Row(starts[bag])[k], std::exp(3.0 * own[0]) / mass));
      }
    }
  }
}

TEST_P(Kernels, PoolingInPiecesAndSharingOut) {
  for (const size_t count : kSizes) {
    const Matrix table = AnyDistances(11, count);
    Floats sharpness(Padded(count));
    for (size_t k = 0; k < count; ++k) sharpness[k] = k % 3 * 1.5F;
    Matrix pool = EmptyPool(count);
    Matrix other = EmptyPool(count);
    PoolRows(table.view().Slice(0, 2), sharpness.data(), pool.mutable_view());
    PoolRows(table.view().Slice(2, 5), sharpness.data(), pool.mutable_view());
    PoolRows(table.view().Slice(7, 4), sharpness.data(), other.mutable_view());
    MergePools(sharpness.data(), pool.mutable_view(), other.view());
    const Floats amounts = Any(count);
    std::vector<double> shares(11);
    ShareOut(table.view(), sharpness.data(), pool.view(), amounts.data(), shares.data());

    std::vector<double> expected(11);
    for (size_t k = 0; k < count; ++k) {
      const std::vector<float> column = Column(table, k, 0, 11);
      const float least = std::ranges::min(column);
      const auto part = [&](size_t j) -> double {
        return sharpness[k] > 0 ? std::exp(sharpness[k] * (least - column[j])) : column[j] == least;
      };
      ASSERT_EQ(pool.Row(kNearest)[k], least);
      ASSERT_EQ(pool.Row(kTies)[k], std::ranges::count(column, least));
      ASSERT_TRUE(Close(pool.Row(sharpness[k] > 0 ? kMass : kTies)[k], SumOf(11, part)));
      for (size_t j = 0; j < 11; ++j) expected[j] += amounts[k] * part(j) / SumOf(11, part);
    }
    for (size_t j = 0; j < 11; ++j) ASSERT_TRUE(Close(shares[j], expected[j]));
  }
}

TEST_P(Kernels, ScoresAndMinimaOfRows) {
  for (const size_t count : kSizes) {
    const Matrix table = AnyDistances(2, count + 5);
    const float* const row = table.Row(1) + 5;
    const Floats a = Any(count);
    const Floats b = Any(count);
    float gaussians[2] = {1, 1};
    float votes[2] = {1, 1};
    AddGaussians(table.view(), 5, count, 0.3F, a.data(), 2, gaussians);
    AddVotes(table.view(), 5, count, a.data(), b.data(), 2, votes);
    ASSERT_TRUE(Close(gaussians[1], 1 + 2 * SumOf(count, [&](size_t k) {
                                          return a[k] * std::exp(-0.3 * row[k]);
                                        })));
    ASSERT_TRUE(Close(votes[1], 1 + 2 * SumOf(count, [&](size_t k) {
                                      return std::tanh((a[k] + b[k] * std::sqrt(row[k])) / 2);
                                    })));
    float least[2];
    uint32_t columns[2];
    RowMinima(table.view(), least, columns);
    ASSERT_EQ(columns[1], std::min_element(table.Row(1), row + count) - table.Row(1));
    ASSERT_EQ(least[1], table.Row(1)[columns[1]]);
  }
}

TEST_P(Kernels, RectifiedSumsAndRamps) {
  for (const size_t count : kSizes) {
    const Matrix table = Any(3, count);
    const Floats a = Any(count);
    const Floats b = Any(count);
    Matrix units = table;
    float sums[3];
    RectifiedSums(units.mutable_view(), a.data(), b.data(), sums);
    const auto unit = [&](size_t k) { return std::max(table.Row(2)[k] + a[k], 0.0F); };
    ASSERT_EQ(units.Row(2)[count - 1], unit(count - 1));
    ASSERT_TRUE(Close(sums[2], SumOf(count, [&](size_t k) { return b[k] * unit(k); })));
    Floats ramps(Padded(count), 1);
    AddRamps(table.view(), a.data(), b.data(), ramps.data());
    for (size_t k = 0; k < count; ++k) {
      const auto ramp = [&](size_t row) {
        return std::clamp((table.Row(row)[k] - a[k]) * b[k], 0.0F, 1.0F);
      };
      ASSERT_TRUE(Close(ramps[k], 1 + SumOf(3, ramp)));
    }
  }
}

TEST_P(Kernels, MeansAndPullsOfManyBags) {
  const std::vector<uint32_t> starts = {0, 1, 8, 11};
  const std::vector<float> log_sizes = {0, std::log(7.0F), std::log(50.0F)};
  const std::vector<float> residuals = {0.5, 0, -0.25};
  for (const size_t count : kSizes) {
    const Matrix table = AnyDistances(11, count);
    const Floats weights = Any(count);
    Matrix nearest(3, count);
    Matrix phi(3, count);
    Matrix shares = table;
    BagDistances(table.view(), starts, nearest.mutable_view());
    GeneralizedMeans(shares.mutable_view(), starts, log_sizes.data(), 0.2F, 15, phi.mutable_view());
    Matrix pulls(11, count);
    Floats totals(Padded(count));
    std::vector<uint32_t> chosen(11);
    chosen.resize(Pulls(shares.view(), starts, residuals.data(), weights.data(), phi.view(), 1e-12F,
                        pulls.mutable_view(), chosen.data(), totals.data()));
    ASSERT_EQ(chosen, (std::vector<uint32_t>{0, 8, 9, 10}));
    for (size_t k = 0; k < count; ++k) {
      ASSERT_TRUE(Close(totals[k], SumOf(11, [&](size_t j) { return pulls.Row(j)[k]; })));
      for (size_t bag = 0; bag < 3; ++bag) {
        const std::vector<float> column = Column(table, k, starts[bag], starts[bag + 1]);
        const auto power = [&](size_t j) { return std::pow(std::exp(-0.1 * column[j]), 15); };
        const double sum = SumOf(column.size(), power);
        ASSERT_TRUE(Close(nearest.Row(bag)[k], std::sqrt(std::ranges::min(column))));
        ASSERT_TRUE(Close(phi.Row(bag)[k], std::pow(sum / std::exp(log_sizes[bag]), 1.0 / 15)));
        ASSERT_TRUE(Close(shares.Row(starts[bag])[k], power(0) / sum));
        ASSERT_TRUE(Close(pulls.Row(starts[bag])[k],
                          residuals[bag] * weights[k] * phi.Row(bag)[k] * power(0) / sum));
      }
    }
  }
}

TEST_P(Kernels, VotesFollowPlainGaussNewton) {
  constexpr size_t kBags = 41;
  std::vector<float> signs(kBags);
  for (float& sign : signs) sign = random_.Below(2) ? 1 : -1;
  const std::vector<float> weights(kBags, 1.0F / kBags);
  for (const size_t count : kSizes) {
    const Matrix table = AnyDistances(kBags, count);
    Matrix fits(kVoteRows, count);
    FitVotes(table.view(), signs.data(), weights.data(), 3, fits.mutable_view());
    for (size_t k = 0; k < count; ++k) {
      const auto mean = [&](const auto& term) { return SumOf(kBags, term) / kBags; };
      const double center = mean([&](size_t i) { return table.Row(i)[k]; });
      const double spread =
          std::sqrt(mean([&](size_t i) { return std::pow(table.Row(i)[k] - center, 2); }));
      double a = 0;
      double b = 0;
      const auto u = [&](size_t i) { return (table.Row(i)[k] - center) / spread; };
      const auto miss = [&](size_t i) { return signs[i] - std::tanh((a + b * u(i)) / 2); };
      const auto slope = [&](size_t i) { return (1 - std::pow(signs[i] - miss(i), 2)) / 2; };
      for (int step = 0; step < 3; ++step) {
        const auto h = [&](int n) {
          return mean([&](size_t i) { return slope(i) * slope(i) * std::pow(u(i), n); }) +
                 (n == 1 ? 0 : 1e-3);
        };
        const auto g = [&](int n) {
          return mean([&](size_t i) { return slope(i) * miss(i) * std::pow(u(i), n); });
        };
        const double determinant = h(0) * h(2) - h(1) * h(1);
        std::tie(a, b) = std::pair(a + (h(2) * g(0) - h(1) * g(1)) / determinant,
                                   b + (h(0) * g(1) - h(1) * g(0)) / determinant);
      }
      ASSERT_TRUE(Close(fits.Row(kBeta0)[k], a - b * center / spread));
      ASSERT_TRUE(Close(fits.Row(kBeta1)[k], b / spread));
      ASSERT_TRUE(
          Close(fits.Row(kVoteError)[k], mean([&](size_t i) { return miss(i) * miss(i); })));
      ASSERT_TRUE(Close(fits.Row(kDistanceSpread)[k], spread));
    }
  }
}

TEST_P(Kernels, ElementaryFunctions) {
  Floats x(Padded(999));
  for (size_t i = 0; i < 999; ++i) x[i] = -0.05F * i;
  Floats exponentials = x;
  Floats tanhs = x;
  Floats roots = x;
  Exponentials(exponentials.data(), 999);
  HalfTanhs(tanhs.data(), 999);
  Roots(roots.data(), 999, 50);
  for (size_t i = 0; i < 999; ++i) {
    ASSERT_TRUE(Close(exponentials[i] / std::exp(x[i]), x[i] > -40, 2e-6)) << x[i];
    ASSERT_TRUE(Close(tanhs[i], std::tanh(x[i] / 2), 1e-6));
    ASSERT_TRUE(Close(roots[i], std::sqrt(x[i] + 50), 1e-6));
  }
}

}  // namespace
}  // namespace milserve
