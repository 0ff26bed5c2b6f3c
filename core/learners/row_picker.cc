#include "core/learners/row_picker.h"

#include <algorithm>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/kernels/distances.h"
#include "core/preprocess/fit.h"
#include "core/preprocess/kmeans.h"

namespace milserve {
namespace {

constexpr size_t kBlockRows = 48;

// Keeps the `count` rows with the lowest keys.
template <typename Key>
class Shortlist {
 public:
  explicit Shortlist(size_t count) : count_(count) {}

  void Offer(const Key& key, uint32_t row) {
    entries_.emplace_back(key, row);
    if (entries_.size() < 4 * count_) return;
    std::ranges::nth_element(entries_, entries_.begin() + count_);
    entries_.resize(count_);
  }

  // Lowest first.
  std::vector<uint32_t> Finish() {
    std::ranges::sort(entries_);
    std::vector<uint32_t> rows(count_);
    for (size_t i = 0; i < count_; ++i) rows[i] = entries_[i].second;
    return rows;
  }

 private:
  size_t count_;
  std::vector<std::pair<Key, uint32_t>> entries_;
};

// Takes the best row not yet taken from each list in turn.
std::vector<uint32_t> Interleave(const std::vector<std::vector<uint32_t>>& lists, size_t count,
                                 size_t rows) {
  std::vector<bool> taken(rows);
  std::vector<size_t> positions(lists.size());
  std::vector<uint32_t> picked;
  while (picked.size() < count) {
    const size_t list = picked.size() % lists.size();
    while (taken[lists[list][positions[list]]]) ++positions[list];
    picked.push_back(lists[list][positions[list]]);
    taken[picked.back()] = true;
  }
  return picked;
}

}  // namespace

absl::StatusOr<RowPicker> RowPicker::Create(std::span<const BagView> bags,
                                            std::span<const uint32_t> labels, size_t classes,
                                            const Preprocessor& preprocessor, Random random,
                                            Progress progress) {
  // Each costs a product with every instance, twice.
  const size_t clusters = preprocessor.width() > 128 ? 16 : 64;
  const size_t sample_rows = std::min<size_t>(20'000, (8 << 20) / Padded(preprocessor.width()));
  MILSERVE_ASSIGN_OR_RETURN(const Matrix sample,
                            SampleInstances(bags, preprocessor, sample_rows, random.Fork(0)));
  MILSERVE_ASSIGN_OR_RETURN(const Matrix compact,
                            KMeans(sample, clusters, 1, random.Fork(1), progress));
  Matrix centres(compact.rows(), preprocessor.applied_width());
  for (size_t k = 0; k < centres.rows(); ++k) preprocessor.Widen(compact.Row(k), centres.Row(k));

  RowPicker picker(preprocessor, progress);
  picker.centres_ = PointSet(centres.view());
  MILSERVE_RETURN_IF_ERROR(picker.CompareClasses(bags, labels, classes, centres));
  return picker;
}

absl::Status RowPicker::Scan(BagView bag, absl::FunctionRef<void(const Block&)> visit) const {
  Matrix scaled(kBlockRows, preprocessor_->applied_width());
  float norms[kBlockRows];
  float distances[kBlockRows];
  uint32_t clusters[kBlockRows];
  for (size_t first = 0; first < bag.rows(); first += kBlockRows) {
    MILSERVE_RETURN_IF_ERROR(progress_.Check());
    const MutableRows rows =
        scaled.mutable_view().Slice(0, std::min(kBlockRows, bag.rows() - first));
    MILSERVE_RETURN_IF_ERROR(
        preprocessor_->Apply(bag.Rows(first, rows.rows), first, rows, norms, distances).status());
    FindNearest(rows, norms, centres_, distances, clusters);
    visit({first, rows, clusters, distances});
  }
  return absl::OkStatus();
}

absl::Status RowPicker::CompareClasses(std::span<const BagView> bags,
                                       std::span<const uint32_t> labels, size_t classes,
                                       const Matrix& centres) {
  constexpr size_t kParts = 8;
  std::vector<float> class_rows(classes);
  for (size_t bag = 0; bag < bags.size(); ++bag) class_rows[labels[bag]] += bags[bag].rows();
  std::vector<uint32_t> all(std::max(kBlockRows, centres.rows()));
  std::iota(all.begin(), all.end(), 0);

  // For each class, its mean instance and the share of its instances in each cluster.
  std::vector<Matrix> means(kParts, Matrix(classes, centres.columns()));
  std::vector<std::vector<double>> shares(kParts, std::vector<double>(classes * centres.rows()));
  MILSERVE_RETURN_IF_ERROR(ParallelFor(kParts, [&](size_t part) {
    for (size_t bag = part; bag < bags.size(); bag += kParts) {
      const uint32_t label = labels[bag];
      const std::vector<float> weights(kBlockRows, 1 / class_rows[label]);
      MILSERVE_RETURN_IF_ERROR(Scan(bags[bag], [&](const Block& block) {
        AddScaledRows(block.rows, {all.data(), block.rows.rows}, weights.data(),
                      means[part].Row(label));
        for (size_t i = 0; i < block.rows.rows; ++i) {
          shares[part][label * centres.rows() + block.clusters[i]] += weights[0];
        }
      }));
    }
    return absl::OkStatus();
  }));

  Matrix directions(classes, centres.columns());
  std::vector<double> totals(centres.rows(), 1e-12);
  purity_.resize(centres.rows());
  for (uint32_t label = 0; label < classes; ++label) {
    const float one = 1;
    std::vector<float> minus_shares(centres.rows());
    for (size_t part = 0; part < kParts; ++part) {
      AddScaledRows(means[part].view(), {&label, 1}, &one, directions.Row(label));
      for (size_t k = 0; k < centres.rows(); ++k)
        minus_shares[k] -= shares[part][label * centres.rows() + k];
    }
    AddScaledRows(centres.view(), {all.data(), centres.rows()}, minus_shares.data(),
                  directions.Row(label));
    for (size_t k = 0; k < centres.rows(); ++k) {
      purity_[k] = std::max<double>(purity_[k], -minus_shares[k]);
      totals[k] -= minus_shares[k];
    }
  }
  for (size_t k = 0; k < centres.rows(); ++k) purity_[k] /= totals[k];
  for (size_t i = 0; i < directions.columns(); ++i) {
    float common = 0;
    for (size_t label = 0; label < classes; ++label) common += directions.Row(label)[i] / classes;
    for (size_t label = 0; label < classes; ++label) directions.Row(label)[i] -= common;
  }
  directions_ = PointSet(directions.view());
  centre_leanings_ = Matrix(centres.rows(), classes);
  Products(centres.view(), directions_, centre_leanings_.mutable_view());
  return absl::OkStatus();
}

absl::StatusOr<std::vector<uint32_t>> RowPicker::Pick(BagView bag, size_t count,
                                                      Random random) const {
  std::vector<Shortlist<float>> leaning(directions_.size(), Shortlist<float>(count));
  Shortlist<float> unexplained(count);
  std::vector<uint32_t> clusters(bag.rows());
  std::vector<std::pair<float, uint32_t>> central(centres_.size(), {HUGE_VALF, UINT32_MAX});
  Matrix products(kBlockRows, directions_.size());
  MILSERVE_RETURN_IF_ERROR(Scan(bag, [&](const Block& block) {
    Products(block.rows, directions_, products.mutable_view());
    for (size_t i = 0; i < block.rows.rows; ++i) {
      const uint32_t row = block.first + i;
      const uint32_t cluster = clusters[row] = block.clusters[i];
      central[cluster] = std::min(central[cluster], {block.distances[i], row});
      unexplained.Offer(-block.distances[i], row);
      for (size_t label = 0; label < leaning.size(); ++label) {
        leaning[label].Offer(centre_leanings_.Row(cluster)[label] - products.Row(i)[label], row);
      }
    }
  }));

  // Each cluster gives its most central row first, then others at random.
  Shortlist<std::pair<uint32_t, double>> covering(count);
  std::vector<uint32_t> turns(centres_.size());
  for (const uint32_t row : random.Sample(bag.rows(), bag.rows())) {
    const uint32_t cluster = clusters[row];
    covering.Offer({central[cluster].second == row ? 0 : ++turns[cluster], -purity_[cluster]}, row);
  }

  std::vector<std::vector<uint32_t>> by_class;
  by_class.reserve(leaning.size());
  for (Shortlist<float>& list : leaning) by_class.push_back(list.Finish());
  const std::vector<uint32_t> leaners = Interleave(by_class, count, bag.rows());
  const std::vector<uint32_t> cover = covering.Finish();
  std::vector<uint32_t> picked =
      Interleave({cover, leaners, unexplained.Finish(), cover, leaners}, count, bag.rows());
  std::ranges::sort(picked);
  return picked;
}

}  // namespace milserve
