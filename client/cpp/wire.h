#ifndef MILSERVE_CLIENT_CPP_WIRE_H_
#define MILSERVE_CLIENT_CPP_WIRE_H_

#include "client/cpp/bag_collection.h"
#include "core/bags/bag_view.h"
#include "milserve/v1/common.pb.h"
#include "milserve/v1/datasets.pb.h"

namespace milserve::client {

inline v1::ElementType WireType(ElementType type) {
  return type == ElementType::kFloat16 ? v1::ELEMENT_TYPE_FLOAT16 : v1::ELEMENT_TYPE_FLOAT32;
}

// All that is known of `data` without reading its features.
v1::DatasetManifest ManifestWithoutHashes(const BagCollection& data);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CPP_WIRE_H_
