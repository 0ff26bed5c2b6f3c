#include "core/model/model.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "core/bags/limits.h"
#include "core/base/numbers.h"
#include "core/base/status.h"
#include "core/model/algorithms.h"

namespace milserve {
namespace {

absl::Status CheckSignature(const v1::ModelSignature& signature) {
  const size_t features = signature.features();
  const size_t names = signature.feature_names_size();
  if (features == 0 || features > kMaxFeatures || (names != 0 && names != features)) {
    return Invalid("it declares ", features, " features and names ", names);
  }
  const size_t classes = signature.classes_size();
  if (classes < 2 || classes > kMaxClasses ||
      std::set(signature.classes().begin(), signature.classes().end()).size() != classes) {
    return Invalid("it needs 2 to ", kMaxClasses, " distinct classes");
  }
  const auto too_long = [](const std::string& text) { return text.size() > kMaxTextBytes; };
  if (std::ranges::any_of(signature.classes(), too_long) ||
      std::ranges::any_of(signature.feature_names(), too_long)) {
    return Invalid("a name in it is longer than ", kMaxTextBytes, " bytes");
  }
  const double threshold = signature.threshold().probability();
  if (classes == 2 && !(signature.has_threshold() && threshold >= 0 && threshold <= 1)) {
    return Invalid("its threshold is not a probability");
  }
  return absl::OkStatus();
}

absl::StatusOr<MemberPtr> LoadMember(const v1::MemberData& data, size_t width) {
  const std::span points(data.points().data(), data.points_size());
  if (points.empty() || points.size() % width != 0 || points.size() / width > kMaxMemberPoints) {
    return Invalid("a member does not have 1 to ", kMaxMemberPoints, " points of width ", width);
  }
  if (!AllWithin(points, 3 * kMaxMagnitude) ||
      !AllWithin(std::array{data.weight(), data.instance_weight()}, kMaxCoefficient)) {
    return Invalid("a member holds a number that is out of range");
  }
  for (const Algorithm* algorithm : Algorithms()) {
    if (algorithm->head == data.head_case()) {
      return algorithm->load(data, Matrix::FromDense(points, width));
    }
  }
  return Invalid("a member is of an unknown kind; it may need a newer milserve");
}

}  // namespace

absl::StatusOr<ModelPtr> Model::Create(const v1::ModelData& data) {
  constexpr size_t kMaxCardBytes = 1 << 20;
  MILSERVE_RETURN_IF_ERROR(Within(CheckSignature(data.signature()), "invalid model"));
  if (data.card().ByteSizeLong() + data.signature().threshold().ByteSizeLong() > kMaxCardBytes) {
    return Invalid("invalid model: its card is larger than ", kMaxCardBytes, " bytes");
  }
  std::shared_ptr<Model> model(new Model);
  model->signature_ = data.signature();
  model->card_ = data.card();
  model->familiar_ = data.familiar();
  model->training_bags_.assign(data.training_bags().begin(), data.training_bags().end());
  std::ranges::sort(model->training_bags_);
  MILSERVE_RETURN_IF_ERROR(Within(model->LoadMembers(data), "invalid model"));
  return model;
}

absl::Status Model::LoadMembers(const v1::ModelData& data) {
  constexpr int kMaxPreprocessings = 64;
  constexpr size_t kMaxPoints = 500'000;
  if (static_cast<size_t>(data.scores_size()) != (classes() == 2 ? 1 : classes())) {
    return Invalid("it has ", data.scores_size(), " scores for ", classes(), " classes");
  }
  if (data.preprocessings_size() > kMaxPreprocessings) {
    return Invalid("it has more than ", kMaxPreprocessings, " preprocessings");
  }
  // Counts floats before they are allocated: widening can multiply what the file holds.
  const auto reserve = [&](size_t rows, size_t columns) {
    work_per_row_ += rows * Padded(columns);
    return work_per_row_ <= kMaxModelFloats ? absl::OkStatus() : Invalid("it is too large to load");
  };
  std::vector<std::shared_ptr<const Preprocessor>> preprocessors;
  for (const v1::Preprocessing& preprocessing : data.preprocessings()) {
    const size_t kept =
        std::ranges::count_if(preprocessing.scale(), [](float x) { return x != 0; });
    MILSERVE_RETURN_IF_ERROR(reserve(
        kPadding + preprocessing.projection_size() / std::max<size_t>(kept, 1), features()));
    MILSERVE_ASSIGN_OR_RETURN(Preprocessor made, Preprocessor::Create(preprocessing, features()));
    preprocessors.push_back(std::make_shared<Preprocessor>(std::move(made)));
  }

  std::vector<std::vector<MemberPtr>> members(preprocessors.size());
  size_t points = 0;
  for (const v1::ClassScore& score : data.scores()) {
    if (score.members().empty() ||
        !AllWithin(std::array{score.slope(), score.intercept()}, kMaxCoefficient)) {
      return Invalid("a score has no members, or a number that is out of range");
    }
    scores_.push_back({{}, score.intercept()});
    const size_t points_before = points;
    for (const v1::MemberData& member : score.members()) {
      const size_t stack = member.preprocessing();
      if (stack >= members.size()) return Invalid("a member names a preprocessing that is missing");
      MILSERVE_ASSIGN_OR_RETURN(MemberPtr loaded,
                                LoadMember(member, preprocessors[stack]->width()));
      MILSERVE_RETURN_IF_ERROR(
          reserve(loaded->points().rows(), preprocessors[stack]->applied_width()));
      points += loaded->points().rows();
      if (points > kMaxPoints) return Invalid("it has more than ", kMaxPoints, " points");
      const double instance_weight =
          member.has_instance_weight() ? member.instance_weight() : member.weight();
      scores_.back().parts.push_back({stack, members[stack].size(), score.slope() * member.weight(),
                                      score.slope() * instance_weight});
      members[stack].push_back(std::move(loaded));
    }
    most_matches_ = std::max(most_matches_, points - points_before);
  }
  for (size_t stack = 0; stack < members.size(); ++stack) {
    if (members[stack].empty()) return Invalid("a preprocessing has no members");
    stacks_.emplace_back(preprocessors[stack], std::move(members[stack]));
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> Model::FindClass(const std::string& name) const {
  const auto& names = signature_.classes();
  const size_t index = std::ranges::find(names, name) - names.begin();
  if (index < classes()) return index;
  return Invalid("the model has no class '", name.substr(0, kMaxTextBytes), "'; its classes are '",
                 absl::StrJoin(names, "', '"), "'");
}

absl::Status Model::CheckWidth(size_t features) const {
  if (features == this->features()) return absl::OkStatus();
  return Invalid("it has ", features, " features, but the model takes ", this->features());
}

bool Model::WasTrainedOn(uint64_t fingerprint) const {
  return std::ranges::binary_search(training_bags_, fingerprint);
}

bool Model::IsFamiliar(double mean_radius) const {
  return !(familiar_.most() > 0) ||
         (mean_radius >= familiar_.least() && mean_radius <= familiar_.most());
}

}  // namespace milserve
