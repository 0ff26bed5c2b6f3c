#include "core/figures/kinds.h"

#include "absl/strings/str_cat.h"
#include "core/figures/notation.h"

namespace milserve {
namespace {

using F = v1::Figures;
using enum FigureScale;

constexpr bool kHigher = true;
constexpr bool kLower = false;
constexpr bool kBrief = true;

constexpr FigureKind kFigureKinds[] = {
    {F::kAccuracyFieldNumber, "accuracy", kShare, kHigher, kBrief},
    {F::kBalancedAccuracyFieldNumber, "balanced accuracy", kShare},
    {F::kAucFieldNumber, "AUC", kRanking, kHigher, kBrief},
    {F::kAveragePrecisionFieldNumber, "average precision", kPrecision},
    {F::kBrierScoreFieldNumber, "Brier score", kBrier, kLower},
    {F::kCalibrationErrorFieldNumber, "calibration error", kCalibration, kLower},
    {F::kSensitivityFieldNumber, "sensitivity", kShare, kHigher, kBrief},
    {F::kSpecificityFieldNumber, "specificity", kShare, kHigher, kBrief},
    {F::kInstanceAveragePrecisionFieldNumber, "instance average precision", kPrecision, kHigher,
     kBrief},
    {F::kTop1HitRateFieldNumber, "top-1 hit rate", kShare, kHigher, kBrief},
    {F::kPositivePredictiveValueFieldNumber, "positive predictive value", kShare},
    {F::kNegativePredictiveValueFieldNumber, "negative predictive value", kShare},
    {F::kFalseFlagRateFieldNumber, "negative bags with a flag", kShare, kLower},
    {F::kFlagHitRateFieldNumber, "witness bags flagged on a witness", kShare},
    {F::kMacroAucFieldNumber, "macro AUC", kRanking, kHigher, kBrief},
    {F::kMacroAveragePrecisionFieldNumber, "macro average precision", kPrecision, kHigher, kBrief},
    {F::kSpearmanFieldNumber, "Spearman correlation", kCorrelation, kHigher, kBrief},
    {F::kPearsonFieldNumber, "Pearson correlation", kCorrelation},
    {F::kR2FieldNumber, "R squared", kExplained, kHigher, kBrief},
    {F::kRmseFieldNumber, "root mean squared error", kError, kLower, kBrief},
    {F::kMaeFieldNumber, "mean absolute error", kError, kLower},
    {F::kIntervalCoverageFieldNumber, "share inside the 90% interval", kShare, kHigher, kBrief},
    {F::kCIndexFieldNumber, "concordance", kRanking, kHigher, kBrief},
    {F::kIntegratedBrierScoreFieldNumber, "integrated Brier score", kBrier, kLower, kBrief},
};
static_assert(std::size(kFigureKinds) + 1 == kFigureFields);

// In the order of v1::Algorithm.
constexpr AlgorithmKind kAlgorithmKinds[] = {
    {"an algorithm of a later release"},
    {"JC2MIL",
     "Sikka, Giri and Bartlett, \"Joint Clustering and Classification for Multiple Instance "
     "Learning\", BMVC 2015"},
    {"MIS-Boost", "Akbas, Ghanem and Ahuja, \"MIS-Boost: Multiple Instance Selection Boosting\""},
    {"models on bag summaries"},
    {"instance scores under a soft maximum"},
    {"gated attention"},
    {"shares of populations"},
};
static_assert(std::size(kAlgorithmKinds) == v1::Algorithm_ARRAYSIZE);

const google::protobuf::FieldDescriptor* FieldOf(const FigureKind& kind) {
  return F::GetDescriptor()->FindFieldByNumber(kind.field);
}

}  // namespace

std::string FigureKind::key() const { return std::string(FieldOf(*this)->name()); }

const v1::Figure* FigureKind::In(const v1::Figures& figures) const {
  if (!F::GetReflection()->HasField(figures, FieldOf(*this))) return nullptr;
  return static_cast<const v1::Figure*>(&F::GetReflection()->GetMessage(figures, FieldOf(*this)));
}

v1::Figure& FigureKind::Mutable(v1::Figures& figures) const {
  return static_cast<v1::Figure&>(*F::GetReflection()->MutableMessage(&figures, FieldOf(*this)));
}

std::string FigureKind::Text(double value) const {
  return scale == kError ? Measured(value) : Fixed(value);
}

std::string FigureKind::IntervalText(const v1::Figure& figure) const {
  return figure.has_low() ? absl::StrCat(Text(figure.low()), " to ", Text(figure.high())) : "";
}

std::string FigureKind::FullText(const v1::Figure& figure) const {
  if (!figure.has_low()) return Text(figure.value());
  return absl::StrCat(Text(figure.value()), " (", IntervalText(figure), ")");
}

std::span<const FigureKind> FigureKinds() { return kFigureKinds; }

const FigureKind& KindOfFigure(int field) { return kFigureKinds[field - 1]; }

const AlgorithmKind& KindOfAlgorithm(v1::Algorithm algorithm) {
  return kAlgorithmKinds[v1::Algorithm_IsValid(algorithm) ? algorithm : 0];
}

bool ShownAboveChance(const TaskKind& task, const v1::Figure& main, double p_value) {
  return p_value < kSignificant && main.has_low() && main.low() > task.chance;
}

}  // namespace milserve
