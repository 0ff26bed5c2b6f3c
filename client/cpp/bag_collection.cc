#include "client/cpp/bag_collection.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "absl/strings/numbers.h"
#include "core/bags/limits.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

constexpr size_t kBlockBytes = size_t{1} << 20;

BagView Widen(BagView block, std::vector<float>& storage) {
  storage.resize(block.rows() * block.features());
  float* to = storage.data();
  for (size_t row = 0; row < block.rows(); ++row) {
    for (size_t column = 0; column < block.features(); ++column) *to++ = block.At(row, column);
  }
  return {storage, block.features()};
}

std::vector<std::string> UnusableColumns(const BagCollection& data, BagView block) {
  const auto is_usable = [&](float value) {
    return std::abs(value) <= kMaxMagnitude || (data.missing_values && std::isnan(value));
  };
  std::vector<std::string> columns;
  for (size_t column = 0; column < block.features(); ++column) {
    size_t row = 0;
    while (row < block.rows() && is_usable(block.At(row, column))) ++row;
    if (row < block.rows()) columns.push_back(data.DescribeFeature(column));
  }
  return columns;
}

absl::Status CheckBlock(const BagCollection& data, const Bag& bag, BagView block, size_t before) {
  if (block.features() != data.features || block.rows() > bag.rows - before) {
    return Invalid("bag ", Quote(bag.id), " is not ", bag.rows, " rows of ", data.features,
                   " features, as it was said to be");
  }
  absl::Status values =
      CheckValues(block, before, data.missing_values ? Gaps::kAllowed : Gaps::kRefused);
  if (values.ok()) return values;
  const std::vector<std::string> columns = UnusableColumns(data, block);
  return Invalid("bag ", Quote(bag.id),
                 bag.slides.size() > 1 ? ", slide " + Quote(bag.SlideOf(before)->id) : "", ": ",
                 values.message(),
                 columns.size() > 1 ? ". Columns with such values: " + List(columns, 100) : "");
}

}  // namespace

const Slide* Bag::SlideOf(size_t row) const {
  const auto after = std::ranges::upper_bound(slides, row, {}, &Slide::first_row);
  return after == slides.begin() ? nullptr : &*(after - 1);
}

absl::Status BagCollection::Add(std::string id, std::string label, std::vector<float> values) {
  if (features == 0 || values.size() % features != 0) {
    return Invalid("bag ", Quote(id), ": ", values.size(), " values are not whole rows of ",
                   features, " features");
  }
  MILSERVE_RETURN_IF_ERROR(AddView(std::move(id), std::move(label), BagView(values, features)));
  bags.back().source = OwnRows(std::move(values), features);
  return absl::OkStatus();
}

absl::Status BagCollection::AddView(std::string id, std::string label, BagView view) {
  if (view.rows() == 0) return Invalid("bag ", Quote(id), " is empty");
  if (features == 0 || view.features() != features) {
    return Invalid("bag ", Quote(id), " has ", view.features(), " features, not ", features);
  }
  if (view.type() == ElementType::kFloat32) type = ElementType::kFloat32;
  Bag& bag = bags.emplace_back();
  bag.id = std::move(id);
  bag.label = std::move(label);
  bag.rows = view.rows();
  bag.source = BorrowRows(view);
  return absl::OkStatus();
}

absl::Status BagCollection::ReadRows(const Bag& bag, BlockVisitor visit) const {
  MILSERVE_RETURN_IF_ERROR(bag.fault);
  if (bag.rows == 0 || !bag.source || features == 0) {
    return Invalid("bag ", Quote(bag.id), " is empty");
  }
  size_t done = 0;
  std::vector<float> widened;
  const auto checked_visit = [&](BagView block) {
    MILSERVE_RETURN_IF_ERROR(CheckBlock(*this, bag, block, done));
    done += block.rows();
    if (block.type() == type) return visit(block);
    if (type == ElementType::kFloat32) return visit(Widen(block, widened));
    return Invalid("bag ", Quote(bag.id), " is float32 in a float16 collection");
  };
  MILSERVE_RETURN_IF_ERROR(
      bag.source->ForEachBlock(std::max<size_t>(1, kBlockBytes / row_bytes()), checked_visit));
  if (done < bag.rows) return Invalid("bag ", Quote(bag.id), " ends after row ", done);
  return absl::OkStatus();
}

void BagCollection::SelectFeatures(std::vector<size_t> columns) {
  if (!feature_names.empty()) {
    std::vector<std::string> kept;
    kept.reserve(columns.size());
    for (const size_t column : columns) kept.push_back(feature_names[column]);
    feature_names = std::move(kept);
  }
  std::vector<size_t> in_file = columns;
  for (size_t& column : in_file) column = PositionOf(column) - 1;
  feature_columns = std::move(in_file);
  features = columns.size();
  const auto shared = std::make_shared<const std::vector<size_t>>(std::move(columns));
  for (Bag& bag : bags) {
    if (bag.source) bag.source = SelectColumns(std::move(bag.source), shared);
  }
}

absl::Status BagCollection::MatchFeatures(size_t width, std::span<const std::string> names) {
  if (by_position || names.empty() || feature_names.empty()) {
    if (features != width) {
      return Invalid("the model takes ", width, " features, but the data has ", features);
    }
    if (!by_position && !feature_names.empty()) {
      return Invalid("the data names its features, but the model has no names to match them to. ",
                     "If they are in the order that it was trained on, add --by-position");
    }
    if (!by_position && !names.empty() && from_table) {
      return Invalid("the model names its features, but the table has no header. Add one, or, if ",
                     "its columns are in the order ", QuotedList(names, 5), ", add --by-position");
    }
    feature_names.clear();
    return absl::OkStatus();
  }
  if (std::ranges::equal(names, feature_names)) return absl::OkStatus();
  MILSERVE_ASSIGN_OR_RETURN(std::vector<size_t> columns, FindFeatures(names, feature_names));
  SelectFeatures(std::move(columns));
  feature_names.assign(names.begin(), names.end());
  return absl::OkStatus();
}

size_t BagCollection::PositionOf(size_t feature) const {
  return (feature_columns.empty() ? feature : feature_columns[feature]) + 1;
}

absl::StatusOr<size_t> BagCollection::FindFeature(const std::string& column) const {
  if (const auto named = FindFeatures({&column, 1}, feature_names); named.ok()) {
    return named->front();
  }
  if (size_t position = 0; absl::SimpleAtoi(column, &position)) {
    for (size_t feature = 0; feature < features; ++feature) {
      if (PositionOf(feature) == position) return feature;
    }
  }
  return Invalid("column ", Quote(column), " is not a feature; give ",
                 feature_names.empty() ? "" : "one of " + QuotedList(feature_names) + ", or ",
                 "a feature's position in the file, from 1");
}

std::string BagCollection::DescribeFeature(size_t feature) const {
  return feature_names.empty() ? absl::StrCat(PositionOf(feature)) : Quote(feature_names[feature]);
}

std::vector<LabelledBag> BagCollection::DescribeBags() const {
  std::vector<LabelledBag> described;
  described.reserve(bags.size());
  for (const Bag& bag : bags) {
    described.push_back({.id = bag.id,
                         .label = bag.label,
                         .group = bag.group,
                         .instances = BagView(nullptr, bag.rows, features, type),
                         .values = bag.values,
                         .covariates = bag.covariates});
  }
  return described;
}

size_t BagCollection::instances() const {
  size_t total = 0;
  for (const Bag& bag : bags) total += bag.rows;
  return total;
}

size_t BagCollection::events() const {
  if (!TaskOf(outcome).timed()) return 0;
  return std::ranges::count_if(
      bags, [](const Bag& bag) { return bag.values.size() == 2 && bag.values[1] == 1; });
}

absl::StatusOr<std::vector<size_t>> FindFeatures(std::span<const std::string> wanted,
                                                 std::span<const std::string> names) {
  std::unordered_map<std::string, std::vector<size_t>> exact;
  std::unordered_map<std::string, std::vector<size_t>> loose;
  for (size_t i = 0; i < names.size(); ++i) {
    exact[names[i]].push_back(i);
    loose[NameKey(names[i])].push_back(i);
  }
  // Two of the model's names may differ only in case; one column cannot stand for both.
  std::unordered_map<std::string, size_t> claims;
  for (const std::string& name : wanted) ++claims[NameKey(name)];

  std::vector<size_t> columns;
  std::vector<std::string> missing;
  for (const std::string& name : wanted) {
    const std::string key = NameKey(name);
    const auto& found = exact[name].empty() && claims[key] == 1 ? loose[key] : exact[name];
    if (found.size() > 1) {
      return Invalid("more than one column could be the model's feature ", Quote(name));
    }
    if (found.empty()) {
      missing.push_back(name);
    } else {
      columns.push_back(found.front());
    }
  }
  if (missing.empty()) return columns;
  return Invalid("the model takes ", wanted.size(), " features, but the data has ", columns.size(),
                 " of them by name; it lacks ", QuotedList(missing));
}

}  // namespace milserve::client
