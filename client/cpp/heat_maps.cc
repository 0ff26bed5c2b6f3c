#include "client/cpp/heat_maps.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "core/base/spelling.h"
#include "core/conventions/words.h"

namespace milserve::client {
namespace {

// In the order of CoordsUnit.
constexpr std::array<absl::string_view, 5> kUnitNames = {"", "pixels", "microns", "resized pixels",
                                                         "pixels, to centres"};

CoordsUnit UnitNamed(absl::string_view name) {
  const auto* found = std::ranges::find(kUnitNames, name);
  return found == kUnitNames.end() ? CoordsUnit::kUnstated
                                   : static_cast<CoordsUnit>(found - kUnitNames.begin());
}

}  // namespace

absl::string_view UnitName(CoordsUnit unit) { return kUnitNames[static_cast<size_t>(unit)]; }

void AddTypes(const Bag& bag, const std::string& type_column, v1::InstanceDetails& details) {
  if (bag.instance_types.empty()) return;
  details.set_type_column(type_column);
  std::unordered_map<std::string, uint32_t> codes;
  for (const std::string& type : bag.instance_types) {
    const auto [code, is_new] = codes.try_emplace(type, codes.size());
    if (is_new) details.add_type_names(MeansMissing(type) ? kMissingName : type);
    details.add_types(code->second);
  }
}

void AddLayout(const Bag& bag, v1::InstanceDetails& details) {
  for (const Coords at : bag.coords) {
    details.add_x(static_cast<float>(at.x));
    details.add_y(static_cast<float>(at.y));
  }
  details.set_points(bag.points);
  details.mutable_sections()->Assign(bag.sections.begin(), bag.sections.end());
  details.mutable_ids()->Assign(bag.instance_ids.begin(), bag.instance_ids.end());
  for (const Slide& slide : bag.slides) {
    v1::SlidePart& part = *details.add_slides();
    part.set_id(slide.id);
    part.set_first_row(slide.first_row);
    part.set_rows(slide.rows);
    if (slide.tile_size) part.set_tile_size(*slide.tile_size);
    part.set_unit(std::string(UnitName(slide.unit)));
  }
}

void AppendRows(const v1::HeatMap& part, v1::HeatMap& whole) {
  // Each part has these two in full.
  if (part.has_details()) {
    whole.mutable_details()->clear_slides();
    whole.mutable_details()->clear_type_names();
  }
  whole.MergeFrom(part);
}

absl::Status CheckHeatMap(const v1::HeatMap& map) {
  const v1::InstanceDetails& details = map.details();
  const auto fits = [&](int size) { return size == 0 || std::cmp_equal(size, map.rows()); };
  const auto is_named = [&](uint32_t type) {
    return std::cmp_less(type, details.type_names_size());
  };
  if (std::cmp_equal(map.scores_size(), map.rows()) &&
      map.contributions_size() == map.scores_size() && fits(details.x_size()) &&
      details.y_size() == details.x_size() && fits(details.ids_size()) &&
      fits(details.sections_size()) && fits(details.types_size()) &&
      std::ranges::all_of(details.types(), is_named)) {
    return absl::OkStatus();
  }
  return absl::InternalError("the server's heat map does not fit its bag");
}

Bag BagOfHeatMap(const v1::HeatMap& map) {
  const v1::InstanceDetails& details = map.details();
  Bag bag;
  bag.id = map.bag_id();
  bag.rows = map.rows();
  bag.instance_ids.assign(details.ids().begin(), details.ids().end());
  for (const uint32_t type : details.types())
    bag.instance_types.push_back(details.type_names(type));
  for (int i = 0; i < details.x_size(); ++i) bag.coords.push_back({details.x(i), details.y(i)});
  bag.points = details.points();
  bag.sections.assign(details.sections().begin(), details.sections().end());
  for (const v1::SlidePart& part : details.slides()) {
    bag.slides.push_back({part.id(), part.first_row(), part.rows(),
                          part.has_tile_size() ? std::optional(part.tile_size()) : std::nullopt,
                          UnitNamed(part.unit())});
  }
  return bag;
}

}  // namespace milserve::client
