#include "core/model/localize.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "core/base/status.h"
#include "core/kernels/pooling.h"

namespace milserve {
namespace {

constexpr uint32_t kNotFound = UINT32_MAX;

void Lower(uint32_t& shared, uint32_t value) {
  const std::atomic_ref atomic(shared);
  for (uint32_t seen = atomic; value < seen && !atomic.compare_exchange_weak(seen, value);) {
  }
}

}  // namespace

absl::StatusOr<Localization> Localize(const Model& model, BagView bag,
                                      std::optional<size_t> explained_class, Progress progress) {
  // Up to here, keeping the distances is better than computing them twice.
  constexpr size_t kMostKeptFloats = 2 << 20;
  size_t table_floats = 0;
  for (const MemberStack& stack : model.stacks())
    table_floats += bag.rows() * Padded(stack.points());
  std::vector<Matrix> tables;
  BagScorer scorer(model, progress);
  MILSERVE_RETURN_IF_ERROR(scorer.Add(bag, table_floats <= kMostKeptFloats ? &tables : nullptr));
  MILSERVE_ASSIGN_OR_RETURN(BagExplainer explainer,
                            BagExplainer::Create(scorer, explained_class, progress));
  if (tables.empty()) {
    MILSERVE_RETURN_IF_ERROR(explainer.Add(bag));
  } else {
    explainer.Add(tables);
  }
  return std::move(explainer).Finish();
}

absl::StatusOr<BagExplainer> BagExplainer::Create(const BagScorer& scorer,
                                                  std::optional<size_t> explained_class,
                                                  Progress progress) {
  const size_t classes = scorer.model().classes();
  if (explained_class >= classes) return Invalid("the model has only ", classes, " classes");
  BagExplainer explainer(scorer, progress);
  Localization& result = explainer.result_;
  MILSERVE_ASSIGN_OR_RETURN(result.classification, scorer.Finish());
  result.explained_class = explained_class.value_or(classes == 2 ? 1 : result.classification.label);
  explainer.SplitScore();
  return explainer;
}

void BagExplainer::SplitScore() {
  const Model& model = scorer_->model();
  const Model::Score& score = model.scores()[model.classes() == 2 ? 0 : result_.explained_class];
  const double sign = model.classes() == 2 && result_.explained_class == 0 ? -1 : 1;
  result_.base = intercept_ = sign * score.intercept;
  for (const MemberStack& stack : model.stacks()) amounts_.emplace_back(Padded(stack.points()));
  bool labelled = true;
  for (Model::Part part : score.parts) {
    const MemberStack& stack = model.stacks()[part.stack];
    const Member& member = stack.member(part.member);
    const Pooled pooled = stack.View(scorer_->totals(part.stack), part.member);
    part.weight *= sign;
    part.instance_weight *= sign;
    std::vector<double> terms(member.points().rows());
    member.Terms(pooled, terms.data());
    const auto position = static_cast<uint32_t>(parts_.size());
    parts_.emplace_back(part, result_.matches.size());
    for (uint32_t k = 0; k < terms.size(); ++k) {
      const double amount = part.weight * terms[k];
      amounts_[part.stack][stack.offset(part.member) + k] = amount;
      result_.matches.push_back({position, k, kNotFound, std::sqrt(pooled.nearest[k]), amount});
      result_.score += amount;
    }
    result_.base += part.weight * member.base();
    labelled &= member.labels_instances();
  }
  result_.score += result_.base;
  result_.instance_scores.assign(scorer_->rows(), intercept_);
  result_.contributions.resize(scorer_->rows());
  result_.labels.resize(labelled ? scorer_->rows() : 0);
  nearest_shares_.resize(result_.labels.size());
}

absl::Status BagExplainer::Add(BagView rows) {
  const Model& model = scorer_->model();
  MILSERVE_RETURN_IF_ERROR(model.CheckWidth(rows.features()));
  if (rows_ + rows.rows() > scorer_->rows())
    return Invalid("the second pass has more rows than the first");
  for (size_t stack = 0; stack < model.stacks().size(); ++stack) {
    MILSERVE_RETURN_IF_ERROR(model.stacks()[stack].Visit(
        rows, rows_, [&](size_t first, Rows table) { AddBlock(stack, rows_ + first, table); },
        progress_));
  }
  rows_ += rows.rows();
  return absl::OkStatus();
}

void BagExplainer::Add(const std::vector<Matrix>& tables) {
  constexpr size_t kBlockRows = 96;
  rows_ = scorer_->rows();
  for (size_t stack = 0; stack < tables.size(); ++stack) {
    for (size_t first = 0; first < rows_; first += kBlockRows) {
      AddBlock(stack, first,
               tables[stack].view().Slice(first, std::min(kBlockRows, rows_ - first)));
    }
  }
}

void BagExplainer::AddBlock(size_t stack_index, size_t first_row, Rows distances) {
  const MemberStack& stack = scorer_->model().stacks()[stack_index];
  const Rows pool = scorer_->totals(stack_index).pool.view();
  ShareOut(distances, stack.sharpness(), pool, amounts_[stack_index].data(),
           &result_.contributions[first_row]);
  for (const auto& [part, first_match] : parts_) {
    if (part.stack != stack_index) continue;
    const Member& member = stack.member(part.member);
    const size_t offset = stack.offset(part.member);
    member.AddInstanceScores(distances, offset, part.instance_weight,
                             &result_.instance_scores[first_row]);
    const float* const nearest = pool.Row(kNearest) + offset;
    const size_t points = member.points().rows();
    for (size_t row = 0; row < distances.rows; ++row) {
      const float* const values = distances.Row(row) + offset;
      for (size_t k = 0; k < points; ++k) {
        if (values[k] != nearest[k]) [[likely]]
          continue;
        Match& match = result_.matches[first_match + k];
        Lower(match.instance, first_row + row);
        if (result_.labels.empty()) continue;
        result_.labels[first_row + row] = MilesLabel::kNegative;
        nearest_shares_[first_row + row] += match.contribution / pool.Row(kTies)[offset + k];
      }
    }
  }
}

void BagExplainer::LabelInstances() {
  const double matched = std::ranges::count(result_.labels, MilesLabel::kNegative);
  for (size_t row = 0; row < result_.labels.size(); ++row) {
    if (result_.labels[row] != MilesLabel::kVoid &&
        nearest_shares_[row] > -result_.base / matched) {
      result_.labels[row] = MilesLabel::kPositive;
    }
  }
}

absl::StatusOr<Localization> BagExplainer::Finish() && {
  double magnitude = 1;
  for (const Match& match : result_.matches) magnitude += std::abs(match.contribution);
  const double sum =
      std::accumulate(result_.contributions.begin(), result_.contributions.end(), result_.base);
  if (rows_ != scorer_->rows() || !(std::abs(sum - result_.score) <= 1e-2 * magnitude) ||
      std::ranges::count(result_.matches, kNotFound, &Match::instance) > 0) {
    return Invalid("the second pass did not bring the rows of the first");
  }
  LabelInstances();
  std::ranges::stable_sort(result_.matches, {},
                           [](const Match& match) { return -std::abs(match.contribution); });
  return std::move(result_);
}

}  // namespace milserve
