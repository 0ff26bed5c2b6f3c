#ifndef MILSERVE_CLIENT_READERS_READ_OPTIONS_H_
#define MILSERVE_CLIENT_READERS_READ_OPTIONS_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/conventions/column.h"
#include "milserve/v1/extraction.pb.h"
#include "milserve/v1/outcome.pb.h"

namespace milserve::client {

enum class Purpose {
  // Every bag needs an outcome.
  kLearn,
  // Outcomes and groups are not read.
  kPredict,
  // What would stop learning is a warning.
  kInspect,
};

// How to read a user's files. Errors name each field by its flag; see docs/data.md.
struct ReadOptions {
  // `labels`, then `joined_labels`.
  std::vector<std::string> LabelTables() const {
    std::vector<std::string> tables = joined_labels;
    if (!labels.empty()) tables.insert(tables.begin(), labels);
    return tables;
  }

  // A model's choice holds for what it scores.
  bool Compensates() const {
    return !no_compensation && model_extraction.compensation() != v1::COMPENSATION_OFF;
  }

  StudyAnswers Answers() const {
    return {no_groups, task && TaskOf(*task).one_class(), event_value, missing_codes, real_values};
  }

  Purpose purpose = Purpose::kLearn;

  // A table with one row for each bag. The bag, outcome, group and joining columns are then its.
  std::string labels;
  // Further tables, which are joined to that one on the column that they share.
  std::vector<std::string> joined_labels;

  // Each column is a name, or a position from 1. Empty takes the usual one.
  std::string bag_column;
  // Several labels are separated by commas.
  std::string label_column;
  // Or two, separated by a comma: those of the bags with an event and of the others.
  std::string time_column;
  // For survival, one of the two: the column with 1 for an event, or that with 1 for none.
  std::string event_column;
  std::string censored_column;
  std::string group_by;
  std::string bag_by;
  std::string instance_id;
  std::string instance_type;
  std::string instance_label;
  // Empty, or the columns of each instance's x and y.
  std::vector<std::string> coords;
  // Those of each instance's core or field of view. Empty takes all that have such a name.
  std::vector<std::string> sections;
  std::vector<std::string> ignore;
  // Features that are sound, though they are named like a position, a batch or a counter.
  std::vector<std::string> keep;
  std::vector<std::string> covariates;
  // Those of the covariates whose numbers are only codes.
  std::vector<std::string> categorical;
  // Columns of the bags, such as site, to divide an evaluation by. They are never features.
  std::vector<std::string> strata;

  // Without it: survival if there is a time, several labels if several are named, else classes.
  std::optional<v1::Task> task;
  // Keep missing features, as NaN, and missing covariates.
  bool impute = false;

  // As in v1::StudyOptions.
  bool no_groups = false;
  std::vector<std::string> event_value;
  std::vector<std::string> missing_codes;
  std::vector<std::string> real_values;
  // Leave out bags that lack an outcome, a covariate or rows, and labels that lack a bag.
  bool drop_incomplete = false;
  // Keep a bag that cannot be read, with its `fault`, and go on. Only for Purpose::kPredict.
  bool keep_going = false;
  // Keep the instances' coords and sections, at 20 bytes each.
  bool keep_coords = false;

  // Settle what a file leaves open.
  std::optional<bool> header;
  std::optional<char> decimal_mark;
  std::optional<bool> instances_in_columns;
  // The HDF5 data set or MATLAB variable that holds the features, or the number of an FCS data set.
  std::string variable;
  // As in v1::Extraction.
  bool projected = false;
  // Leave the spillover in FCS files.
  bool no_compensation = false;
  // Whether the user chose the transform, so that FCS files need not agree on what suits them.
  bool has_transform = false;

  // The columns of the label tables. One of them may name the bags in a table of instances too.
  std::vector<std::string> label_table_columns;

  // A model's feature names. Of a table with names, only these columns are read.
  std::vector<std::string> model_features;
  // Its number of features, or 0 without a model. That can tell how a MATLAB file's bags lie.
  size_t model_width = 0;
  // How its training features were made, as far as it knows.
  std::string model_encoder;
  v1::Extraction model_extraction;
  // The column that joined its training bags. Without `bag_by`, a column of this name joins these.
  std::string model_bag_by;
  // Where no column is named for the outcome, those of the model's training hold it.
  v1::Outcome model_outcome;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_READ_OPTIONS_H_
