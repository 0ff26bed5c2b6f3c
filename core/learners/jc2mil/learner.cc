#include "core/learners/jc2mil/learner.h"

#include "core/base/status.h"
#include "core/learners/jc2mil/concept_loss.h"
#include "core/learners/jc2mil/member.h"
#include "core/learners/minimize.h"

namespace milserve::jc2mil {
namespace {

class Jc2milLearner final : public PointLearner {
 public:
  explicit Jc2milLearner(const Options& options)
      : PointLearner(options.optional, options.directed), options_(options) {}

  std::string Describe() const override {
    return absl::StrCat(
        "JC2MIL, ", options_.concepts, " concepts, ", options_.gamma ? "gamma " : "width ",
        options_.gamma.value_or(options_.width), ", power ", options_.power, ", ridge ",
        options_.ridge, ", ", options_.rounds, " rounds, ", NameOf(options_.start), " start");
  }

  StartPlan start() const override {
    const bool searched = options_.start == Start::kSuspects;
    const size_t centres = options_.start == Start::kKMeans ? options_.concepts
                           : searched                       ? options_.concepts / 4
                                                            : 0;
    return {centres, options_.restarts, options_.concepts - centres, options_.variant, searched};
  }

  size_t points() const override { return options_.concepts; }

  double Work(const FitSize& size) const override {
    const double concepts = options_.concepts;
    const double evaluation = size.rows * concepts * (size.columns + 50) * 5e-11 + size.bags * 1e-7;
    const double head = size.bags * (concepts + 10) * (concepts + 10) * 8e-10;
    return (options_.rounds + 1) * (evaluation * (options_.steps + 3) + head);
  }

  absl::StatusOr<PointMemberPtr> Fit(const ScaledBags& bags, const Objective& objective,
                                     const Matrix& start, Progress progress) const override {
    const Similarity similarity{options_.gamma.value_or(options_.width / bags.total_variance()),
                                options_.power};
    Matrix concepts = start;
    ConceptLoss loss(bags, objective, similarity, concepts.rows(), progress);
    LinearHead head;
    for (size_t round = 0; round <= options_.rounds; ++round) {
      if (round > 0) {
        const auto under_head = [&](const Matrix& at, Matrix& gradient) {
          return loss.Evaluate(at, head, gradient);
        };
        MILSERVE_RETURN_IF_ERROR(Minimize(under_head, options_.steps, bags.unit(), concepts));
      }
      MILSERVE_ASSIGN_OR_RETURN(const Rows phi, loss.Embed(concepts));
      MILSERVE_ASSIGN_OR_RETURN(head, FitHead(phi, objective, head, progress));
      MILSERVE_RETURN_IF_ERROR(progress.Advance(1.0 / (options_.rounds + 1)));
    }
    return std::make_shared<Jc2milMember>(std::move(concepts), similarity, std::move(head));
  }

  absl::StatusOr<PointMemberPtr> Refit(const PointMember& member, std::span<const Pooled> bags,
                                       const Objective& objective,
                                       Progress progress) const override {
    const Similarity& similarity = static_cast<const Jc2milMember&>(member).similarity();
    Matrix phi(bags.size(), member.points().rows());
    for (size_t bag = 0; bag < phi.rows(); ++bag) {
      for (size_t k = 0; k < phi.columns(); ++k) phi.Row(bag)[k] = similarity.OfBag(bags[bag], k);
    }
    MILSERVE_ASSIGN_OR_RETURN(LinearHead head, FitHead(phi.view(), objective, {}, progress));
    return std::make_shared<Jc2milMember>(member.points(), similarity, std::move(head));
  }

 private:
  absl::StatusOr<LinearHead> FitHead(Rows phi, const Objective& objective, const LinearHead& start,
                                     Progress progress) const {
    constexpr double kSmallGain = 1e-6;
    return FitLinear(phi, objective, options_.ridge, start, progress, kSmallGain);
  }

  Options options_;
};

}  // namespace

LearnerPtr MakeLearner(const Options& options) { return std::make_shared<Jc2milLearner>(options); }

}  // namespace milserve::jc2mil
