#include "client/report/instance_details.h"

#include <array>

#include "client/report/message_json.h"

namespace milserve::client {

InstanceDetails::InstanceDetails(const Bag& bag, size_t row) {
  if (!bag.instance_ids.empty()) id = &bag.instance_ids[row];
  if (!bag.coords.empty()) coords = &bag.coords[row];
  if (bag.slides.size() > 1 || (!bag.slides.empty() && bag.slides.front().id != bag.id)) {
    slide = bag.SlideOf(row);
  }
}

void InstanceDetails::Write(JsonWriter& json) const {
  if (id != nullptr) json.Field("id", *id);
  if (slide != nullptr) json.Field("slide", slide->id);
  if (coords != nullptr) json.Key("coords").Values(std::array{coords->x, coords->y});
}

std::string MilesLabelText(const v1::InstanceEvidence& evidence, int rank) {
  if (evidence.labels().empty()) return "";
  return EnumText(*v1::MilesLabel_descriptor(), evidence.labels(rank));
}

}  // namespace milserve::client
