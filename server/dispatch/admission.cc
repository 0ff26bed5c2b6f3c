#include "server/dispatch/admission.h"

#include <utility>

#include "absl/strings/cord.h"

namespace milserve::server {
namespace {

constexpr char kNeverFitsPayload[] = "milserve/never-fits";

// A model may hold seven times what all models leave free. One busy model so leaves an eighth to
// the others, and two leave a fifteenth.
bool IsFairShare(size_t own, size_t all, size_t limit) {
  return own <= 7 * (limit - std::min(all, limit));
}

}  // namespace

bool NeverFits(const absl::Status& refusal) {
  return refusal.GetPayload(kNeverFitsPayload).has_value();
}

Admission::Admission(size_t max_predictions, size_t max_bytes)
    : max_bytes_(max_bytes), lanes_{{{max_predictions}, {64}, {256}, {256}, {1024}}} {}

void Admission::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
}

size_t Admission::calls(Lane lane) const {
  const std::lock_guard lock(mutex_);
  return lanes_[static_cast<size_t>(lane)].calls;
}

size_t Admission::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

size_t Admission::reservations() const {
  const std::lock_guard lock(mutex_);
  return reservations_;
}

absl::Status Admission::Ticket::Enter(Lane lane) {
  const std::lock_guard lock(admission_.mutex_);
  if (admission_.closed_ && lane != Lane::kProbe)
    return absl::UnavailableError("the server is shutting down");
  LaneState& state = admission_.lanes_[static_cast<size_t>(lane)];
  if (state.calls == state.limit) {
    return absl::ResourceExhaustedError(absl::StrCat("the server is busy with ", state.limit,
                                                     " calls of this kind; try again later"));
  }
  ++state.calls;
  lane_ = &state;
  return absl::OkStatus();
}

absl::Status Admission::Ticket::HoldMessage(size_t bytes) {
  const std::lock_guard lock(admission_.mutex_);
  return Resize(message_bytes_, bytes);
}

absl::Status Admission::Ticket::Reserve(size_t bytes) {
  const std::lock_guard lock(admission_.mutex_);
  return Resize(reserved_bytes_, reserved_bytes_ + bytes);
}

absl::Status Admission::Ticket::Resize(size_t& part, size_t bytes) {
  const size_t limit = admission_.max_bytes_;
  const size_t total = admission_.bytes_ - part + bytes;
  if (bytes > part && message_bytes_ + reserved_bytes_ - part + bytes > limit) {
    absl::Status refusal = absl::ResourceExhaustedError(
        absl::StrCat("this call needs more memory than the server's --max-request-bytes, ", limit));
    refusal.SetPayload(kNeverFitsPayload, absl::Cord());
    return refusal;
  }
  if (bytes > part && total > limit) {
    return absl::ResourceExhaustedError(
        "the server holds as many bytes of requests as it may; try again later");
  }
  if (bytes > part) ++admission_.reservations_;
  admission_.bytes_ = total;
  part = bytes;
  return absl::OkStatus();
}

bool Admission::Ticket::Claim(const std::string& model) {
  const std::lock_guard lock(admission_.mutex_);
  if (lane_ == nullptr || stray_) return true;
  DropClaim();
  claim_ = lane_->by_model.try_emplace(model).first;
  claimed_bytes_ = message_bytes_ + reserved_bytes_;
  Holding& own = (*claim_)->second;
  for (Holding* holding : {&own, &lane_->claimed}) {
    ++holding->calls;
    holding->bytes += claimed_bytes_;
  }
  const bool few_calls =
      own.calls == 1 || IsFairShare(own.calls, lane_->claimed.calls, lane_->limit);
  const bool few_bytes = claimed_bytes_ == 0 || claimed_bytes_ == own.bytes ||
                         IsFairShare(own.bytes, lane_->claimed.bytes, admission_.max_bytes_);
  return few_calls && few_bytes;
}

void Admission::Ticket::DropClaim() {
  if (!claim_) return;
  Holding& own = (*claim_)->second;
  for (Holding* holding : {&own, &lane_->claimed}) {
    --holding->calls;
    holding->bytes -= claimed_bytes_;
  }
  if (own.calls == 0) lane_->by_model.erase(*claim_);
  claim_.reset();
}

void Admission::Ticket::Abandon() {
  const std::lock_guard lock(admission_.mutex_);
  if (lane_ == nullptr || stray_ || lane_->strays == lane_->limit) return;
  DropClaim();
  --lane_->calls;
  ++lane_->strays;
  stray_ = true;
}

void Admission::Ticket::HoldAnswer(size_t bytes) {
  const std::lock_guard lock(admission_.mutex_);
  admission_.bytes_ -= std::exchange(message_bytes_, 0) + std::exchange(reserved_bytes_, bytes);
  admission_.bytes_ += bytes;
}

void Admission::Ticket::Leave() {
  const std::lock_guard lock(admission_.mutex_);
  admission_.bytes_ -= std::exchange(message_bytes_, 0) + std::exchange(reserved_bytes_, 0);
  if (lane_ == nullptr) return;
  DropClaim();
  --(stray_ ? lane_->strays : lane_->calls);
  lane_ = nullptr;
}

}  // namespace milserve::server
