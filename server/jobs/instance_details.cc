#include "server/jobs/instance_details.h"

#include <algorithm>

#include "core/bags/limits.h"
#include "core/base/numbers.h"
#include "core/base/status.h"

namespace milserve::server {
namespace {

constexpr size_t kMostTypes = 1'000;

absl::Status CheckDetailValues(const v1::InstanceDetails& details) {
  const auto too_long = [](const std::string& text) { return text.size() > kMaxTextBytes; };
  if (too_long(details.type_column()) || std::ranges::any_of(details.type_names(), too_long) ||
      std::ranges::any_of(details.ids(), too_long) ||
      std::ranges::any_of(details.slides(), [&](const v1::SlidePart& slide) {
        return too_long(slide.id()) || too_long(slide.unit());
      })) {
    return Invalid("a text is longer than ", kMaxTextBytes, " bytes");
  }
  if (details.x_size() != details.y_size() || !AllWithin(details.x(), kMaxMagnitude) ||
      !AllWithin(details.y(), kMaxMagnitude)) {
    return Invalid("the coordinates are not pairs of finite numbers");
  }
  const size_t names = details.type_names_size();
  if (std::ranges::any_of(details.types(), [&](uint32_t type) { return type >= names; }))
    return Invalid("a type is not an index into the ", names, " type names");
  return absl::OkStatus();
}

absl::Status CheckDetailRows(const v1::InstanceDetails& details, size_t rows) {
  for (const size_t given : {SpanOf(details.x()).size(), SpanOf(details.types()).size(),
                             static_cast<size_t>(details.ids_size())}) {
    if (given != 0 && given != rows)
      return Invalid("they describe ", given, " instances, but the bag has ", rows);
  }
  for (const v1::SlidePart& slide : details.slides()) {
    if (uint64_t{slide.first_row()} + slide.rows() > rows)
      return Invalid("slide '", slide.id(), "' reaches past the bag's ", rows, " instances");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status DetailsUpload::Add(const v1::UploadInstanceDetailsRequest& bag) {
  constexpr uint64_t kMostBytes = uint64_t{4} << 30;
  if (bag.bag_index() < next_bag_ || bag.bag_index() >= kMaxBags) {
    return Invalid("the bag index ", bag.bag_index(), " is out of place; send each bag once, in ",
                   "ascending order, with an index below ", kMaxBags);
  }
  next_bag_ = bag.bag_index() + 1;
  MILSERVE_RETURN_IF_ERROR(
      Within(CheckDetailValues(bag.details()), "the details of bag index ", bag.bag_index()));
  for (const std::string& name : bag.details().type_names()) {
    types_.insert(name);
    if (types_.size() <= kMostTypes) continue;
    return Invalid("the column '", bag.details().type_column(), "' has more than ", kMostTypes,
                   " different values, which is too many for types of instance");
  }
  if (writer_.bytes() + bag.details().ByteSizeLong() > kMostBytes)
    return Invalid("the details of the instances are larger than ", kMostBytes >> 30, " GiB");
  return writer_.Add(bag.bag_index(), bag.details());
}

absl::Status FindDetails(const Blobs& blobs, const std::string& id) {
  absl::Status status = RecordFile::Open(blobs, id).status();
  if (!absl::IsDataLoss(status)) return status;
  return absl::NotFoundError(
      "there are no instance details of that id; upload them, and create the job soon after");
}

absl::StatusOr<v1::InstanceDetails> ReadDetails(const RecordFile& upload, const DataSet& data,
                                                uint32_t bag) {
  v1::InstanceDetails details;
  MILSERVE_RETURN_IF_ERROR(upload.Read(bag, details).status());
  absl::Status status = CheckDetailValues(details);
  status.Update(CheckDetailRows(details, data.bag(bag).instances.rows()));
  MILSERVE_RETURN_IF_ERROR(Within(status, "the instance details of bag '", data.bag(bag).id, "'"));
  return details;
}

absl::Status CheckDetails(const RecordFile& upload, const DataSet& data, Progress progress) {
  for (const uint32_t bag : data.All()) {
    MILSERVE_RETURN_IF_ERROR(progress.Check());
    MILSERVE_RETURN_IF_ERROR(ReadDetails(upload, data, bag).status());
  }
  return absl::OkStatus();
}

}  // namespace milserve::server
