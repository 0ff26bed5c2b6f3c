#ifndef MILSERVE_CORE_MODEL_MODEL_H_
#define MILSERVE_CORE_MODEL_MODEL_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/member_stack.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// Preprocessed points that one model may hold in memory, in floats.
inline constexpr size_t kMaxModelFloats = size_t{200} << 20;

// A trained bag classifier. Immutable; threads may share it without locking. See
// classify.h and localize.h for what it answers.
class Model final {
 public:
  struct Part {
    size_t stack;
    size_t member;
    double weight;
    // Its weight in the scores of single instances.
    double instance_weight;
  };
  // Log-odds: the intercept plus the weighted scores of the parts.
  struct Score {
    std::vector<Part> parts;
    double intercept;
  };

  // `data` need not be trusted: InvalidArgument if it is misshapen, too large or holds a
  // number out of range.
  static absl::StatusOr<std::shared_ptr<const Model>> Create(const v1::ModelData& data);

  const v1::ModelSignature& signature() const { return signature_; }
  const v1::ModelCard& card() const { return card_; }
  size_t features() const { return signature_.features(); }
  size_t classes() const { return signature_.classes_size(); }
  // InvalidArgument, listing the classes, if there is none of that name.
  absl::StatusOr<size_t> FindClass(const std::string& name) const;
  // InvalidArgument, naming both widths, unless the model takes that many features.
  absl::Status CheckWidth(size_t features) const;
  bool WasTrainedOn(uint64_t fingerprint) const;
  bool IsFamiliar(double mean_radius) const;

  const std::vector<MemberStack>& stacks() const { return stacks_; }
  // With two classes one, that of the second; otherwise one for each class.
  const std::vector<Score>& scores() const { return scores_; }
  // The most points that one score has.
  size_t most_matches() const { return most_matches_; }
  // Multiplications that each instance costs.
  size_t work_per_row() const { return work_per_row_; }

 private:
  Model() = default;
  absl::Status LoadMembers(const v1::ModelData& data);

  v1::ModelSignature signature_;
  v1::ModelCard card_;
  v1::FamiliarRadii familiar_;
  std::vector<uint64_t> training_bags_;
  std::vector<MemberStack> stacks_;
  std::vector<Score> scores_;
  size_t most_matches_ = 0;
  size_t work_per_row_ = 0;
};

using ModelPtr = std::shared_ptr<const Model>;

}  // namespace milserve

#endif  // MILSERVE_CORE_MODEL_MODEL_H_
