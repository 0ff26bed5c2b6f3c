#include "core/learners/search/survey.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/parallel.h"
#include "core/kernels/distances.h"
#include "core/kernels/pooling.h"
#include "core/learners/ranks.h"

namespace milserve::search {
namespace {

absl::Status DrawSample(const Workspace& space, Random random, Survey& survey) {
  constexpr size_t kSampleFloats = 3 << 20;
  const size_t each =
      kSampleFloats / Padded(space.preprocessor()->width()) / survey.bags.size() + 1;
  std::vector<std::vector<uint32_t>> rows(survey.bags.size());
  std::vector<Pick> picks;
  survey.sample_starts = {0};
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = random.Sample(space.bags()[survey.bags[i]].rows(), std::min<size_t>(each, 1024));
    picks.push_back({survey.bags[i], rows[i]});
    survey.sample_starts.push_back(survey.sample_starts.back() + rows[i].size());
  }
  MILSERVE_ASSIGN_OR_RETURN(survey.sample, Gather(space, picks));
  return absl::OkStatus();
}

// The first `even` come from any bag alike. Returns the bag of each, among those of the survey.
std::vector<uint32_t> DrawLandmarks(const Syllabus& syllabus, size_t count, size_t even,
                                    Random random, Survey& survey) {
  const std::vector<double> chances = syllabus.Chances(!syllabus.directed());
  std::vector<double> reach;
  reach.reserve(survey.bags.size());
  for (const uint32_t bag : survey.bags)
    reach.push_back((reach.empty() ? 0 : reach.back()) + chances[bag]);
  std::vector<uint32_t> owners(count);
  std::vector<uint32_t> rows(count);
  for (size_t k = 0; k < count; ++k) {
    owners[k] =
        k < even ? random.Below(reach.size())
                 : std::ranges::lower_bound(reach, random.Uniform() * reach.back()) - reach.begin();
    const uint32_t first = survey.sample_starts[owners[k]];
    rows[k] = first + random.Below(survey.sample_starts[owners[k] + 1] - first);
  }
  survey.landmarks = survey.sample.Take(rows);
  return owners;
}

}  // namespace

absl::StatusOr<Survey> Survey::Create(const Workspace& space, const Syllabus& syllabus,
                                      Progress progress) {
  const Random random = space.random().Fork(6);
  Survey survey;
  survey.bags = syllabus.Draw(CountBags(syllabus.bags(), syllabus.outputs()), random.Fork(0));
  MILSERVE_RETURN_IF_ERROR(DrawSample(space, random.Fork(1), survey));
  for (const uint32_t bag : survey.bags) survey.instances += space.bags()[bag].rows();
  const size_t count = CountLandmarks(survey.instances);
  const size_t even = (count + 2) / 3;
  const std::vector<uint32_t>& owners = survey.owners =
      DrawLandmarks(syllabus, count, even, random.Fork(2), survey);

  const PointSet points(survey.landmarks.view());
  const Floats hard(Padded(count));
  Matrix nearest(survey.bags.size(), count);
  survey.unusual.resize(survey.bags.size());
  MILSERVE_RETURN_IF_ERROR(ParallelForMany(survey.bags.size(), [&](size_t i) {
    std::vector<uint32_t> own;
    for (uint32_t k = 0; k < even; ++k) {
      if (owners[k] == i) own.push_back(k);
    }
    Matrix pool = EmptyPool(count);
    Floats buffer;
    const auto strangeness = [&](Rows rows, const float* norms, MutableRows out) {
      const MutableRows table = Reuse(buffer, rows.rows, count);
      SquaredDistances(rows, norms, points, table);
      PoolRows(table, hard.data(), pool.mutable_view());
      for (size_t row = 0; row < rows.rows; ++row) {
        for (const uint32_t k : own) table.Row(row)[k] = std::numeric_limits<float>::max();
        uint32_t unused = 0;
        RowMinima({table.Row(row), 1, even}, out.data + row, &unused);
      }
    };
    MILSERVE_ASSIGN_OR_RETURN(std::vector<Shortlist> lists,
                              ShortlistBag(space, survey.bags[i], 1, strangeness, progress));
    survey.unusual[i] = std::move(lists.front());
    nearest.SetRow(i, pool.Row(kNearest));
    return progress.Advance(1.0 / survey.bags.size());
  }));
  survey.ranks = RanksOf(nearest);
  for (size_t k = 0; k < count; ++k) survey.ranks.Row(owners[k])[k] = 0;
  return survey;
}

}  // namespace milserve::search
