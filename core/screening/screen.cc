#include "core/screening/screen.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include "core/base/listing.h"
#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/kernels/scaling.h"
#include "core/screening/near_copies.h"

namespace milserve {
namespace {

// Hashes rows by their values, whatever their type. Models store the result, so it never changes.
class ContentHasher {
 public:
  explicit ContentHasher(size_t features)
      : widen_{Floats(Padded(features)), PaddedCopy(std::vector<float>(features, 1))},
        keys_(Padded(features)),
        row_(1, features) {
    Random random(0);
    for (uint32_t& key : keys_) key = static_cast<uint32_t>(random.Next());
  }

  absl::StatusOr<uint64_t> OfBag(BagView bag, Gaps gaps, Progress progress) {
    constexpr size_t kBlockRows = 64;
    uint64_t sum = 0;
    for (size_t row = 0; row < bag.rows(); ++row) {
      if (row % kBlockRows == 0) {
        MILSERVE_RETURN_IF_ERROR(progress.Check());
        MILSERVE_RETURN_IF_ERROR(
            CheckValues(bag.Rows(row, std::min(kBlockRows, bag.rows() - row)), row, gaps));
      }
      sum += OfRow(bag.Rows(row, 1));
    }
    return sum;
  }

 private:
  // The NH hash of UMAC, which vectorizes, and then a mix.
  uint64_t OfRow(BagView row) {
    float norm = 0;
    float radius = 0;
    float* const values = row_.Row(0);
    if (!ScaleRows(row, widen_, row_.mutable_view(), &norm, &radius)) {
      std::replace_if(
          values, values + row.features(), [](float x) { return !std::isfinite(x); }, NAN);
    }
    // Adding 0 turns -0 into 0.
    const auto word = [&](size_t i) {
      return std::bit_cast<uint32_t>(values[i] + 0.0F) + keys_[i];
    };
    const size_t half = keys_.size() / 2;
    uint64_t sum = 0;
    for (size_t i = 0; i < half; ++i) sum += uint64_t{word(i)} * word(half + i);
    return Random(sum).Next();
  }

  RowScaling widen_;
  std::vector<uint32_t> keys_;
  Matrix row_;
};

// The first few sets of texts that share a key, as "'a', 'A'; 'b', 'B'".
template <typename Key>
std::string DescribeClashes(const std::map<Key, std::set<std::string>>& sets) {
  constexpr size_t kShown = 3;
  std::vector<std::string> clashes;
  for (const auto& [key, texts] : sets) {
    if (texts.size() > 1) clashes.push_back(Listed(std::vector(texts.begin(), texts.end())));
  }
  std::ranges::sort(clashes);
  if (const size_t count = clashes.size(); count > kShown) {
    clashes.resize(kShown);
    clashes.push_back(absl::StrCat("and ", count - kShown, " more such sets"));
  }
  return absl::StrJoin(clashes, "; ");
}

}  // namespace

absl::Status CheckIds(const DataSet& data) {
  std::map<std::string, std::set<std::string>> spellings;
  for (size_t i = 0; i < data.size(); ++i)
    spellings[TextKey(data.bag(i).id)].insert(data.bag(i).id);
  const std::string clashes = DescribeClashes(spellings);
  if (clashes.empty()) return absl::OkStatus();
  return Invalid("some bag ids differ only in letter case or spaces (", clashes,
                 "); spell them alike if they are one bag, and else rename one");
}

absl::StatusOr<DataSet> Screen(const DataSet& data, Gaps gaps, Progress progress) {
  auto traits = std::make_shared<BagTraits>();
  std::vector<uint64_t>& contents = traits->contents;
  contents.resize(data.size());
  const ContentHasher shared(data.features());
  MILSERVE_RETURN_IF_ERROR(ParallelForRuns(data.size(), [&](size_t first, size_t end) {
    ContentHasher hasher = shared;
    for (size_t i = first; i < end; ++i) {
      const absl::StatusOr<uint64_t> hash = hasher.OfBag(data.bag(i).instances, gaps, progress);
      MILSERVE_RETURN_IF_ERROR(Within(hash.status(), "bag '", data.bag(i).id, "'"));
      contents[i] = *hash;
    }
    return absl::OkStatus();
  }));
  MILSERVE_ASSIGN_OR_RETURN(traits->outlines, OutlineBags(data, {}, progress));
  traits->copies = FindNearCopies(traits->outlines);
  std::unordered_map<uint64_t, uint32_t> first_with;
  for (const uint32_t bag : data.All()) {
    const uint32_t first = first_with.try_emplace(contents[bag], bag).first->second;
    if (first != bag) traits->copies.emplace_back(first, bag);
  }
  return data.WithTraits(std::move(traits));
}

absl::Status CheckSomethingVaries(const DataSet& data, Progress progress) {
  const absl::string_view first = data.bag(0).instances.Rows(0, 1).bytes();
  for (const BagView& bag : data.Views(data.All())) {
    MILSERVE_RETURN_IF_ERROR(progress.Check());
    for (size_t row = 0; row < bag.rows(); ++row) {
      if (bag.Rows(row, 1).bytes() != first) return absl::OkStatus();
    }
  }
  return Invalid("every feature is constant in the training bags, so there is nothing to learn");
}

std::vector<std::string> DescribeJoins(const DataSet& data) {
  std::map<std::string, std::set<std::string>> labels;
  std::map<uint32_t, std::set<std::string>> groups;
  std::map<uint64_t, std::set<std::string>> copies;
  for (size_t i = 0; i < data.size(); ++i) {
    const LabelledBag& bag = data.bag(i);
    labels[ValueKey(bag.label)].insert(bag.label);
    groups[data.named_group(i)].insert(bag.group);
    if (data.screened()) copies[data.traits()->contents[i]].insert(bag.id);
  }
  std::map<uint32_t, std::set<std::string>> near_copies;
  for (size_t i = 0; data.screened() && i < data.traits()->copies.size(); ++i) {
    const auto [one, other] = data.traits()->copies[i];
    if (data.traits()->contents[one] != data.traits()->contents[other] &&
        data.named_group(one) != data.named_group(other)) {
      near_copies[data.group(one)].insert({data.bag(one).id, data.bag(other).id});
    }
  }
  std::vector<std::string> sentences;
  const auto add = [&](const char* start, const std::string& clashes) {
    if (!clashes.empty()) sentences.push_back(start + clashes);
  };
  add("spellings of one label were taken as one class: ", DescribeClashes(labels));
  add("spellings of one group were taken as one: ", DescribeClashes(groups));
  add("duplicate bags hold the same instances, and were kept on one side of every split: ",
      DescribeClashes(copies));
  add("near copies hold almost the same instances, and were kept on one side of every split: ",
      DescribeClashes(near_copies));
  std::vector<std::string> imputed;
  for (size_t i = 0; data.screened() && i < data.size(); ++i) {
    if (data.traits()->outlines.rows[i] < data.bag(i).instances.rows() ||
        std::ranges::any_of(data.bag(i).covariates, MeansMissing)) {
      imputed.push_back(data.bag(i).id);
    }
  }
  if (!imputed.empty()) {
    sentences.push_back(
        absl::StrCat(imputed.size(), " of ", data.size(),
                     " bags had missing values, which were imputed: ", Listed(imputed)));
  }
  return sentences;
}

}  // namespace milserve
