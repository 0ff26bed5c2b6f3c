#include "core/intake/bag_intake.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "core/bags/details.h"
#include "core/base/parallel.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/words.h"
#include "core/intake/intake.h"
#include "core/intake/neighbours.h"

namespace milserve {
namespace {

// A piece is large enough for threads to share.
size_t PieceRows(size_t width) { return (size_t{1} << 20) / width + 1; }

// All words for an unknown type are one type.
std::string KeyOfType(const std::string& name) {
  return ValueKey(MeansMissing(name) ? kMissingName : name);
}

}  // namespace

size_t BagIntake::HeldBytes(const v1::Intake& intake, size_t rows, size_t features) {
  constexpr size_t kIndexBytes = 64;
  if (intake.neighbours() == 0) return 0;
  return rows * ((features + intake.types_size()) * sizeof(float) + kIndexBytes);
}

absl::Status BagIntake::MatchTypes() {
  if (details_->types().empty()) {
    return Invalid("the model takes each instance's type, which is missing; give a column such as ",
                   Quote(intake_->type_column()), " (--instance-type, or `details.types`)");
  }
  std::map<std::string, uint32_t> known;
  for (int i = 0; i < intake_->types_size(); ++i) known.emplace(KeyOfType(intake_->types(i)), i);
  for (const std::string& name : details_->type_names()) {
    const auto found = known.find(KeyOfType(name));
    type_columns_.push_back(found == known.end() ? intake_->types_size() : found->second);
  }
  // A few instances may be of a type that training did not meet. They count as of none.
  const auto is_new = [&](uint32_t type) {
    return std::cmp_equal(type_columns_[type], intake_->types_size());
  };
  const size_t unknown = std::ranges::count_if(details_->types(), is_new);
  if (20 * unknown <= rows_) return absl::OkStatus();
  const std::vector names(intake_->types().begin(), intake_->types().end());
  return Invalid(unknown, " of its instances are of types that the model does not know, such as ",
                 Quote(details_->type_names(
                     static_cast<int>(*std::ranges::find_if(details_->types(), is_new)))),
                 "; use those of training: ", QuotedList(names));
}

absl::Status BagIntake::Begin(size_t features) {
  if (intake_->types().empty() && intake_->neighbours() == 0) return absl::OkStatus();
  MILSERVE_RETURN_IF_ERROR(Within(CheckDetails(*details_, rows_), "its details"));
  if (!intake_->types().empty()) MILSERVE_RETURN_IF_ERROR(MatchTypes());
  if (intake_->neighbours() == 0) return absl::OkStatus();
  if (details_->x().empty()) {
    return Invalid(
        "neighbours need each instance's position, which is missing; give columns x and ",
        "y (--coords, or `details.x` and `details.y`)");
  }
  if (const size_t bytes = HeldBytes(*intake_, rows_, features); bytes > kMostHeldBytes) {
    return Invalid("with neighbours it would fill ", bytes >> 20, " MiB, and the limit is ",
                   kMostHeldBytes >> 20, "; use fewer instances or features");
  }
  held_.reserve(rows_ * (features + intake_->types_size()));
  return absl::OkStatus();
}

absl::Status BagIntake::Convert(BagView rows, float* out) {
  const size_t features = rows.features();
  const size_t types = intake_->types_size();
  const v1::Intake::Transform transform = intake_->transform();
  const auto scale = static_cast<float>(1 / intake_->cofactor());
  MILSERVE_RETURN_IF_ERROR(CheckValues(rows, seen_, Gaps::kAllowed));
  return ParallelForRuns(rows.rows(), [&](size_t first, size_t end) {
    for (size_t row = first; row < end; ++row) {
      float* const values = out + row * (features + types);
      for (size_t i = 0; i < features; ++i) {
        const float value = rows.At(row, i);
        if (transform == v1::Intake::TRANSFORM_LOG1P && value <= -1) {
          return Invalid("row ", seen_ + row + 1, ", column ", i + 1, " is ", value,
                         ", which log1p cannot take; if the values are raw, use arcsinh");
        }
        values[i] = transform == v1::Intake::TRANSFORM_ARCSINH ? std::asinh(value * scale)
                    : transform == v1::Intake::TRANSFORM_LOG1P ? std::log1p(value)
                                                               : value;
      }
      for (size_t k = 0; k < types; ++k)
        values[features + k] = type_columns_[details_->types(static_cast<int>(seen_ + row))] == k;
    }
    return progress_.Check();
  });
}

absl::Status BagIntake::AddNeighbours(size_t width, Sink take) const {
  MILSERVE_ASSIGN_OR_RETURN(const auto index, NeighbourIndex::Create(*details_));
  std::vector<float> piece;
  for (size_t first = 0; first < rows_; first += PieceRows(2 * width)) {
    const size_t count = std::min(PieceRows(2 * width), rows_ - first);
    piece.assign(count * 2 * width, 0);
    MILSERVE_RETURN_IF_ERROR(ParallelForRuns(count, [&](size_t begin, size_t end) {
      std::vector<uint32_t> near;
      std::vector<float> known(width);
      for (size_t i = begin; i < end; ++i) {
        float* const mean = std::copy_n(&held_[(first + i) * width], width, &piece[i * 2 * width]);
        index->Find(first + i, intake_->neighbours(), near);
        // An instance that is alone in its section is its own neighbourhood.
        if (near.empty()) near.push_back(first + i);
        std::ranges::fill(known, 0);
        for (const uint32_t other : near) {
          for (size_t k = 0; k < width; ++k) {
            const float value = held_[other * width + k];
            mean[k] += std::isnan(value) ? 0 : value;
            known[k] += !std::isnan(value);
          }
        }
        for (size_t k = 0; k < width; ++k) mean[k] /= known[k];
        // The share of its own type follows from the others. Without it, a bag's means say how far
        // the types mix, and not once more how common they are.
        for (size_t k = width - intake_->types_size(); k < width; ++k)
          mean[k] *= 1 - held_[(first + i) * width + k];
      }
      return progress_.Check();
    }));
    MILSERVE_RETURN_IF_ERROR(take({piece, 2 * width}));
  }
  return absl::OkStatus();
}

absl::Status BagIntake::Add(BagView rows, Sink take) {
  if (ChangesNothing(*intake_)) return take(rows);
  if (rows.rows() == 0) return absl::OkStatus();
  const bool holds = intake_->neighbours() > 0;
  if (seen_ == 0) MILSERVE_RETURN_IF_ERROR(Begin(rows.features()));
  if ((holds || !intake_->types().empty()) && seen_ + rows.rows() > rows_)
    return Invalid("it has more than the ", rows_, " instances of its details");

  const size_t width = rows.features() + intake_->types_size();
  for (size_t first = 0; first < rows.rows(); first += PieceRows(width)) {
    const BagView piece = rows.Rows(first, std::min(PieceRows(width), rows.rows() - first));
    const size_t start = holds ? held_.size() : 0;
    held_.resize(start + piece.rows() * width);
    MILSERVE_RETURN_IF_ERROR(Convert(piece, &held_[start]));
    seen_ += piece.rows();
    if (!holds) MILSERVE_RETURN_IF_ERROR(take({held_, width}));
  }
  if (!holds || seen_ < rows_) return absl::OkStatus();
  absl::Status status = AddNeighbours(width, take);
  held_ = std::vector<float>();
  return status;
}

}  // namespace milserve
