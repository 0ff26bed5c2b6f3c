#ifndef MILSERVE_CLIENT_REPORT_INSTANCE_DETAILS_H_
#define MILSERVE_CLIENT_REPORT_INSTANCE_DETAILS_H_

#include <cstddef>
#include <string>

#include "client/cpp/bag_collection.h"
#include "client/report/json_writer.h"
#include "milserve/v1/prediction.pb.h"

namespace milserve::client {

// What the user's files say about one instance. Each is null where they say nothing.
struct InstanceDetails {
  InstanceDetails(const Bag& bag, size_t row);

  // Adds `id`, `slide`, `coords` and the type, as `type_key`, to the open object, where they exist.
  void Write(const std::string& type_key, JsonWriter& json) const;

  const std::string* id = nullptr;
  const std::string* type = nullptr;
  // Only where slides were joined; otherwise the slide is the bag.
  const Slide* slide = nullptr;
  const Coords* coords = nullptr;
};

// What results call the instances' types: as their column, unless results have that name already.
std::string TypeKey(const BagCollection& data);

// "positive", "negative" or "void" for the instance at `rank`; empty if the model gives none.
std::string MilesLabelText(const v1::InstanceEvidence& evidence, int rank);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_REPORT_INSTANCE_DETAILS_H_
