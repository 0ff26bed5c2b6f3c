#include "core/learners/summary/table.h"

#include <algorithm>

#include "core/base/numbers.h"
#include "core/base/statistics.h"
#include "core/kernels/distances.h"
#include "core/learners/bag_scan.h"
#include "core/learners/summary/scorer.h"
#include "core/preprocess/kmeans.h"

namespace milserve::summary {
namespace {

constexpr size_t kSampledPerLandmark = 8;
// gamma times the instances' total variance.
constexpr double kWidth = 2;

// Centres of a sample to which every bag gives about as much, however large it is.
absl::Status PlaceLandmarks(const Workspace& space, size_t count, v1::Summary& summary,
                            Progress progress) {
  Random random = space.random().Fork(3);
  const std::vector<uint32_t> order = random.Sample(space.bags().size(), SIZE_MAX);
  size_t instances = 0;
  for (const BagView& bag : space.bags()) instances += bag.rows();
  Matrix sample(std::min(count * kSampledPerLandmark, instances), space.preprocessor()->width());
  // Each bag begins at a random row, and gives none twice.
  std::vector<size_t> starts(order.size());
  for (size_t& start : starts) start = random.Next() >> 1;
  for (size_t taken = 0, turn = 0; taken < sample.rows(); ++turn) {
    for (size_t i = 0; i < order.size() && taken < sample.rows(); ++i) {
      const BagView& bag = space.bags()[order[i]];
      if (turn >= bag.rows()) continue;
      // A prime above any bag's size steps through all its rows, and far apart.
      constexpr size_t kStride = 15'485'863;
      const auto row = static_cast<uint32_t>((starts[i] + turn * kStride) % bag.rows());
      MILSERVE_RETURN_IF_ERROR(space.preprocessor()->ApplyAndCompact(
          bag, {&row, 1}, sample.mutable_view().Slice(taken++, 1)));
    }
  }
  MILSERVE_ASSIGN_OR_RETURN(const Matrix landmarks, KMeans(sample, count, 1, random, progress));
  std::vector<float> norms(sample.rows());
  SquaredNorms(sample.view(), norms.data());
  const double variance = MeanOf(std::vector<double>(norms.begin(), norms.end()));
  summary.set_gamma(std::max(kWidth / std::max(variance, 1e-12), 1e-36));
  Append(landmarks.ToDense<float>(), summary.mutable_landmarks());
  return absl::OkStatus();
}

void WriteMoments(const Matrix& columns, v1::Summary& summary) {
  std::vector<double> sums(columns.columns());
  std::vector<double> squares(columns.columns());
  for (size_t bag = 0; bag < columns.rows(); ++bag) {
    for (size_t i = 0; i < sums.size(); ++i) {
      const double shifted = static_cast<double>(columns.Row(bag)[i]) - columns.Row(0)[i];
      sums[i] += shifted;
      squares[i] += shifted * shifted;
    }
  }
  for (size_t i = 0; i < sums.size(); ++i) {
    const double shift = sums[i] / columns.rows();
    summary.add_means(columns.Row(0)[i] + shift);
    summary.add_deviations(std::sqrt(std::max(squares[i] / columns.rows() - shift * shift, 0.0)));
  }
}

absl::StatusOr<SummaryTable> MakeTable(const Workspace& space, size_t landmarks,
                                       Progress progress) {
  auto part = std::make_shared<v1::SharedPart>();
  v1::Summary& summary = *part->mutable_summary();
  if (landmarks > 0) MILSERVE_RETURN_IF_ERROR(PlaceLandmarks(space, landmarks, summary, progress));
  MILSERVE_ASSIGN_OR_RETURN(const auto scorer,
                            SummaryScorer::Create(*space.preprocessor(), summary));
  Matrix columns(space.bags().size(), scorer->summary_columns());
  const auto take = [&](size_t bag, const BagTotals& totals) {
    scorer->Summarize(totals.states[0], totals.rows, columns.Row(bag));
  };
  MILSERVE_RETURN_IF_ERROR(
      BagScan(space.preprocessor(), {scorer}).ForEachBag(space.bags(), take, progress));
  WriteMoments(columns, summary);
  return SummaryTable{std::move(part), std::move(columns)};
}

}  // namespace

absl::Status SummaryTable::Prepare(Workspace& space, size_t landmarks, Progress progress) {
  return MakeOnce(space.shared().summaries[landmarks],
                  [&] { return MakeTable(space, landmarks, progress); });
}

std::pair<const std::string, Forecast::Shared> SummaryTable::Foresee(const FitSize& size,
                                                                     size_t landmarks) {
  constexpr double kIterations = 5;
  const double count = std::min<double>(landmarks, size.instances);
  const double sampled = std::min(kSampledPerLandmark * count, size.instances);
  const double per_row = count * (size.columns + 30) * kProductSeconds;
  return {
      absl::StrCat("summary ", landmarks),
      {size.instances * size.columns * 1.5 * kReadSeconds +
           (size.instances + kIterations * sampled) * per_row,
       size.bags * (landmarks > 0 ? 2 * count : 3 * size.columns) + 2 * sampled * size.columns}};
}

}  // namespace milserve::summary
