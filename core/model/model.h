#ifndef MILSERVE_CORE_MODEL_MODEL_H_
#define MILSERVE_CORE_MODEL_MODEL_H_

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/member_stack.h"
#include "core/novelty/novelty_scale.h"
#include "core/outcome/link.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// Preprocessed points and weights that one model may hold in memory, in floats.
inline constexpr size_t kMaxModelFloats = size_t{200} << 20;

// A trained model. Immutable; threads may share it without locking. See classify.h and localize.h
// for what it answers.
class Model final {
 public:
  struct Part {
    size_t stack;
    size_t member;
    double weight;
    // Its weight in the scores of single instances.
    double instance_weight;
  };
  // The intercept, plus the weighted scores of the parts, plus the covariates' terms. The rest is
  // as in v1::ClassScore.
  struct Score {
    std::vector<Part> parts = {};
    double intercept = 0;
    std::vector<double> covariate_weights = {};
    double instance_intercept = 0;
    std::optional<double> flag_above = {};
    std::optional<double> flag_below = {};
  };

  // `data` need not be trusted: InvalidArgument if it is misshapen, too large or holds a
  // number out of range.
  static absl::StatusOr<std::shared_ptr<const Model>> Create(const v1::ModelData& data);

  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  const v1::ModelSignature& signature() const { return link_.signature(); }
  const v1::ModelCard& card() const { return records_.card(); }
  size_t features() const { return signature().features(); }
  // Or labels; 0 for other tasks.
  size_t classes() const { return signature().classes_size(); }
  // InvalidArgument, listing the classes or other targets, if there is none of that name.
  absl::StatusOr<size_t> FindClass(const std::string& name) const;
  // InvalidArgument, naming both widths, unless the model takes that many features.
  absl::Status CheckWidth(size_t features) const;
  // Formats 1 and 2 have the first, and later ones the second.
  bool IsFamiliar(double mean_radius) const;
  const std::optional<NoveltyScale>& novelty() const { return novelty_; }

  const Link& link() const { return link_; }
  // First those that score bags, and then those whose members only score instances.
  const std::vector<MemberStack>& stacks() const { return stacks_; }
  // Of all stacks, and of the first kind.
  BagScan::Several scans() const { return scans_; }
  BagScan::Several bag_scans() const { return scans().first(bag_stacks_); }
  // One for each of the link's outputs.
  const std::vector<Score>& scores() const { return scores_; }
  // What the file holds about training, and the simple models beside this one.
  const v1::ModelData& records() const { return records_; }
  // Whether a member of that kind has a part in the scores of bags.
  bool HasMember(v1::MemberData::HeadCase head) const { return heads_.contains(head); }
  // No explanation has more matches.
  size_t most_matches() const { return most_matches_; }
  // Multiplications that each instance costs, in all stacks.
  size_t work_per_row() const { return work_per_row_; }

 private:
  explicit Model(Link link) : link_(std::move(link)) {}
  absl::Status LoadMembers(const v1::ModelData& data);

  Link link_;
  v1::ModelData records_;
  std::optional<NoveltyScale> novelty_;
  std::vector<MemberStack> stacks_;
  std::vector<const BagScan*> scans_;
  size_t bag_stacks_ = 0;
  std::vector<Score> scores_;
  std::set<v1::MemberData::HeadCase> heads_;
  size_t most_matches_ = 0;
  size_t work_per_row_ = 0;
};

using ModelPtr = std::shared_ptr<const Model>;

}  // namespace milserve

#endif  // MILSERVE_CORE_MODEL_MODEL_H_
