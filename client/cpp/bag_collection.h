// A user's bags, as the readers make them and the client sends them.
#ifndef MILSERVE_CLIENT_CPP_BAG_COLLECTION_H_
#define MILSERVE_CLIENT_CPP_BAG_COLLECTION_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cpp/row_source.h"
#include "core/bags/bag_view.h"
#include "core/conventions/column.h"
#include "core/figures/tasks.h"
#include "milserve/v1/extraction.pb.h"

namespace milserve::client {

// Told now and then which share of a task is done, from 0 to 1. May be empty.
using Progress = std::function<void(double)>;

// The top left corner of a tile on its slide, unless the unit or Bag::points says otherwise.
struct Coords {
  double x = 0;
  double y = 0;
};

enum class CoordsUnit {
  kUnstated,
  // Of the slide at full resolution.
  kPixels,
  kMicrons,
  // Pixels of the resized tiles, each of which spans 256 microns.
  kEarlyStamp,
  // As kPixels, but of each tile's centre.
  kPixelCentres,
};

// The consecutive rows of a bag that came from one slide.
struct Slide {
  std::string id;
  size_t first_row = 0;
  size_t rows = 0;
  // The side of a tile in the unit of the coords, where the file states it.
  std::optional<double> tile_size;
  CoordsUnit unit = CoordsUnit::kUnstated;
};

struct Bag {
  // The slide that holds `row`, or null if the bag has no slides.
  const Slide* SlideOf(size_t row) const;

  std::string id;
  // Empty where the bag has none.
  std::string label;
  std::string group;
  // The outcome of any task but classes. Several labels: 1, 0, or NaN for unknown, for each.
  // Regression: the measurement. Survival: the time, then 1 for an event or 0 for none.
  std::vector<double> values;
  // One for each of the collection's covariates; blank where it is missing.
  std::vector<std::string> covariates;
  // One for each of the collection's `strata`; blank where it is unknown.
  std::vector<std::string> strata;
  // By name, its value in each column that is named like a site or a batch; "NA" if it has several.
  std::map<std::string, std::string> sites;

  size_t rows = 0;
  Rows source;
  // Why the bag could not be read, where ReadOptions::keep_going kept it. It may then lack rows.
  absl::Status fault;

  // Each is empty or has one entry for each row.
  std::vector<std::string> instance_ids;
  // The text of a column such as cell_type; blank where it is unknown.
  std::vector<std::string> instance_types;
  std::vector<uint8_t> instance_labels;
  std::vector<Coords> coords;
  // A number that the rows of one core or field of view share. Others are never their neighbours.
  std::vector<uint32_t> sections;
  // Whether the coords are the centres of cells, and not the corners of tiles.
  bool points = false;

  // In row order: one for a bag that is one file, several for a joined bag, else none.
  std::vector<Slide> slides;
};

// The column or variable that played each role; empty where none did.
struct ColumnRoles {
  std::string bag;
  std::string label;
  std::string time;
  std::string event;
  std::string censored;
  std::string group;
  // Where bags were joined, the column that names their parts.
  std::string slide;
  std::string instance_id;
  std::string instance_type;
  std::string instance_label;
  // Empty, or those of each instance's x and y.
  std::vector<std::string> position;
  std::string section;
  std::vector<std::string> ignored;
};

// Copies share their features.
//
//   BagCollection data{.features = 2};
//   absl::Status added = data.Add("a", "tumour", {0.1F, 0.2F, 0.3F, 0.4F});
struct BagCollection {
  // Appends a bag of row-major `values`. InvalidArgument unless they are whole rows.
  absl::Status Add(std::string id, std::string label, std::vector<float> values);
  // Appends a bag without copying it; the caller keeps the memory of `view` alive.
  absl::Status AddView(std::string id, std::string label, BagView view);

  // Visits the rows of `bag` as `type`, about 1 MiB at a time. InvalidArgument, naming
  // bag, row and column, for a value that is not finite and not a missing one.
  absl::Status ReadRows(const Bag& bag, BlockVisitor visit) const;

  // Keeps only `columns`, each below `features`, in that order.
  void SelectFeatures(std::vector<size_t> columns);
  // Makes the features those of a model that takes `width` of them: by name if both sides have
  // names, else by position. A table with names on one side only needs `by_position`, since
  // nothing shows that its columns are in the model's order. An error changes nothing.
  absl::Status MatchFeatures(size_t width, std::span<const std::string> names);

  // Where the feature stands in the user's file, from 1, as --ignore counts.
  size_t PositionOf(size_t feature) const;
  // The feature that the user means by a name, or by such a position.
  absl::StatusOr<size_t> FindFeature(const std::string& column) const;
  // The feature's name in quotes, or that position.
  std::string DescribeFeature(size_t feature) const;
  // The bags and what their values mean, as the rules take them. They have sizes but no features.
  std::vector<LabelledBag> DescribeBags() const;
  Study DescribeStudy() const { return {.outcome = outcome, .covariates = covariates}; }
  size_t instances() const;
  // The bags with an event; 0 unless the task is survival.
  size_t events() const;
  size_t row_bytes() const { return features * ElementBytes(type); }

  size_t features = 0;
  // Empty, or one for each feature.
  std::vector<std::string> feature_names = {};
  // kFloat16 only if every bag is.
  ElementType type = ElementType::kFloat32;
  std::vector<Bag> bags = {};

  // What the bags' `values` are; nothing to set for classes.
  v1::Outcome outcome = {};
  std::vector<v1::Covariate> covariates = {};
  // Columns such as site or sex, by which an evaluation is divided. No model reads them.
  std::vector<std::string> strata = {};
  // Whether a feature may be NaN. Training then needs the setting `missing`.
  bool missing_values = false;

  // What made the features, and how, as far as that is known. A model refuses those of another
  // kind.
  std::string encoder = {};
  v1::Extraction extraction = {};
  // The column by which slides were joined into these bags, if any. A model that was trained on
  // joined bags refuses others, unless `whole_bags` says that there is nothing to join.
  std::string bag_by = {};
  bool whole_bags = false;
  // Whether the features are a table's columns, whose order is free, and not a plain array's.
  bool from_table = false;
  // Take the features to be in the model's order, whatever their names.
  bool by_position = false;
  // A bag that cannot be read or scored gets an `error` for an answer, and the others theirs.
  bool keep_going = false;
  // Score a bag although it is foreign, or a feature is dead or far out of its training range.
  bool allow_out_of_range = false;

  // What the user said of the study, for the `study` of a request for a job.
  StudyAnswers answers = {};

  // What a reader understood, for people.
  std::string format = {};
  ColumnRoles roles = {};
  // Empty, or for each feature its column in the file, from 0.
  std::vector<size_t> feature_columns = {};
  std::vector<std::string> warnings = {};
};

// For each of `wanted`, its position in `names`: that of the same name, or else of the only
// one that differs just in letter case and spacing. InvalidArgument lists those not found.
absl::StatusOr<std::vector<size_t>> FindFeatures(std::span<const std::string> wanted,
                                                 std::span<const std::string> names);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CPP_BAG_COLLECTION_H_
