// MATLAB's two layouts: one matrix of all instances beside their bag ids, or one cell for each bag.
#include <algorithm>
#include <array>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "client/readers/formats/formats.h"
#include "client/readers/io/mat_file.h"
#include "client/readers/limits.h"
#include "client/readers/study/bag_builder.h"
#include "client/readers/tables/columns.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

using Kind = MatArray::Kind;
using Texts = std::vector<std::string>;

constexpr std::array kFeatureVariables = {"features", "X", "data", "bags"};
constexpr std::array kBagVariables = {"bag_ids", "bag_id"};
constexpr std::array kLabelVariables = {"labels", "label", "bag_labels", "L", "y"};

class Variables {
 public:
  explicit Variables(std::vector<MatArray> arrays) : arrays_(std::move(arrays)) {
    for (const MatArray& array : arrays_) header_.names.push_back(array.name());
  }

  // Null if none was given and none has a usual name.
  absl::StatusOr<const MatArray*> Find(const char* flag, const std::string& given,
                                       UsualNames usual = {}) const {
    const absl::StatusOr<Column> found = header_.Find(flag, given, usual);
    if (!found.ok()) {
      return Invalid(flag, " must name one of its variables: ", QuotedList(header_.names));
    }
    return *found ? &arrays_[**found] : nullptr;
  }

  absl::StatusOr<std::vector<const MatArray*>> FindGroups(const ReadOptions& options) const {
    MILSERVE_RETURN_IF_ERROR(Find("--group-by", options.group_by).status());
    MILSERVE_ASSIGN_OR_RETURN(const std::vector<size_t> found, header_.FindGroups(options));
    std::vector<const MatArray*> groups;
    groups.reserve(found.size());
    for (const size_t variable : found) groups.push_back(&arrays_[variable]);
    return groups;
  }

  absl::StatusOr<const MatArray*> FindFeatures(const std::string& given) const {
    MILSERVE_ASSIGN_OR_RETURN(const MatArray* named, Find("--variable", given, kFeatureVariables));
    if (named != nullptr && (named->kind() == Kind::kNumbers || named->kind() == Kind::kCells)) {
      return named;
    }
    if (given.empty() && std::ranges::count_if(arrays_, CouldHoldFeatures) == 1) {
      return &*std::ranges::find_if(arrays_, CouldHoldFeatures);
    }
    if (std::ranges::count(arrays_, Kind::kObject, &MatArray::kind) > 0) {
      return Invalid("it holds a MATLAB object, such as a PRTools dataset, which needs its class ",
                     "to be read. In MATLAB, take out plain arrays and save them: ",
                     "save('bags.mat', 'features', 'bag_ids', 'labels')");
    }
    if (arrays_.empty()) return Invalid("it holds no variables");
    return Invalid("which variable holds the features? Name a matrix or a cell array with ",
                   "--variable. Its variables are ", QuotedList(header_.names));
  }

 private:
  static bool CouldHoldFeatures(const MatArray& array) {
    if (array.kind() == Kind::kNumbers) return array.size() > 0 && !array.is_vector();
    return array.kind() == Kind::kCells && array.Cell(0, 0).kind() == Kind::kNumbers &&
           array.Cell(0, 0).size() != 1;
  }

  std::vector<MatArray> arrays_;
  Header header_;
};

// One text for each instance of the matrix layout, or for each bag of the cell layout.
struct Annotation {
  std::string name;
  Texts texts;
};

struct Annotations {
  Annotation bag;
  Annotation label;
  std::vector<Annotation> groups;
};

absl::StatusOr<Annotation> Annotate(const MatArray& array) {
  absl::StatusOr<Texts> texts = array.Texts();
  MILSERVE_RETURN_IF_ERROR(Within(texts.status(), "variable ", Quote(array.name())));
  return Annotation{array.name(), *std::move(texts)};
}

absl::StatusOr<Annotations> FindAnnotations(const Variables& variables, const MatArray* features,
                                            const ReadOptions& options) {
  const auto find = [&](const char* flag, const std::string& given, UsualNames usual,
                        Annotation& annotation) {
    MILSERVE_ASSIGN_OR_RETURN(const MatArray* array, variables.Find(flag, given, usual));
    if (array == nullptr || array == features) return absl::OkStatus();
    MILSERVE_ASSIGN_OR_RETURN(annotation, Annotate(*array));
    return absl::OkStatus();
  };
  Annotations found;
  MILSERVE_RETURN_IF_ERROR(find("--bag-column", options.bag_column, kBagVariables, found.bag));
  if (options.purpose == Purpose::kPredict) return found;
  MILSERVE_ASSIGN_OR_RETURN(const auto groups, variables.FindGroups(options));
  for (const MatArray* group : groups) {
    if (group == features) continue;
    MILSERVE_ASSIGN_OR_RETURN(found.groups.emplace_back(), Annotate(*group));
  }
  if (!options.labels.empty()) return found;
  MILSERVE_RETURN_IF_ERROR(
      find("--label-column", options.label_column, kLabelVariables, found.label));
  return found;
}

// Entry `i` of the annotations describes the builder's next rows.
absl::Status SelectBag(const Annotations& annotations, size_t i, BagBuilder& builder,
                       Draft& draft) {
  const Texts& ids = annotations.bag.texts;
  if (!ids.empty() && ids[i].empty()) return Invalid("bag id ", i + 1, " is blank");
  MILSERVE_RETURN_IF_ERROR(builder.Select(ids.empty() ? absl::StrCat(i + 1) : ids[i]));
  Bag& bag = builder.bag();
  if (!annotations.label.texts.empty()) {
    std::vector<Fact>& outcome = draft.facts.outcome;
    if (outcome.empty()) outcome.push_back({annotations.label.name});
    MILSERVE_RETURN_IF_ERROR(
        outcome.front().Set(builder.position(), bag.id, annotations.label.texts[i]));
  }
  auto column = draft.group_columns.begin();
  for (const Annotation& group : annotations.groups) {
    MILSERVE_RETURN_IF_ERROR((column++)->Set(builder.position(), bag.id, group.texts[i]));
  }
  return absl::OkStatus();
}

absl::Status CheckCounts(const Annotations& annotations, size_t count, const char* noun) {
  std::vector<const Annotation*> all = {&annotations.bag, &annotations.label};
  for (const Annotation& group : annotations.groups) all.push_back(&group);
  for (const Annotation* one : all) {
    if (one->name.empty() || one->texts.size() == count) continue;
    return Invalid("variable ", Quote(one->name), " has ", Count(one->texts.size(), "value"),
                   " for ", Count(count, noun));
  }
  return absl::OkStatus();
}

absl::Status AddInstance(const MatArray& matrix, bool in_columns, size_t instance,
                         BagBuilder& builder) {
  std::vector<double> row(in_columns ? matrix.rows() : matrix.columns());
  for (size_t i = 0; i < row.size(); ++i) {
    row[i] = in_columns ? matrix.Number(i, instance) : matrix.Number(instance, i);
  }
  return builder.AddRow(row);
}

absl::Status AskForOrientation(absl::string_view what, size_t rows, size_t columns) {
  return Invalid(
      what, " is ", rows, " by ", columns, ", which does not tell whether its rows or ",
      "its columns are the instances; add --instances-in rows or --instances-in columns");
}

// Where the bag ids are 1 to n, a variable may have one value for each bag.
void SpreadOverInstances(const Texts& ids, Texts& values) {
  if (values.size() == ids.size()) return;
  Texts spread;
  std::set<size_t> bags;
  for (const std::string& id : ids) {
    size_t bag = 0;
    if (!absl::SimpleAtoi(id, &bag) || bag < 1 || bag > values.size()) return;
    spread.push_back(values[bag - 1]);
    bags.insert(bag);
  }
  if (bags.size() == values.size()) values = std::move(spread);
}

absl::Status ReadMatrixLayout(const MatArray& matrix, Annotations& annotations,
                              const ReadOptions& options, Draft& draft) {
  BagCollection& data = draft.data;
  const Texts& ids = annotations.bag.texts;
  if (annotations.bag.name.empty()) {
    return Invalid("which variable says the bag of each instance? Name it with --bag-column");
  }
  if (!options.instances_in_columns && matrix.rows() == matrix.columns() && matrix.size() > 1) {
    return AskForOrientation(Quote(matrix.name()), matrix.rows(), matrix.columns());
  }
  const bool in_columns = options.instances_in_columns.value_or(matrix.rows() != ids.size() &&
                                                                matrix.columns() == ids.size());
  const size_t instances = in_columns ? matrix.columns() : matrix.rows();
  data.features = in_columns ? matrix.rows() : matrix.columns();
  SpreadOverInstances(ids, annotations.label.texts);
  for (Annotation& group : annotations.groups) SpreadOverInstances(ids, group.texts);
  MILSERVE_RETURN_IF_ERROR(CheckCounts(annotations, instances, "instance"));
  MILSERVE_RETURN_IF_ERROR(CheckShape(1, data.features));
  if (instances * data.features > kMaxValuesInMemory) return TooManyValues();
  BagBuilder builder(data.features);
  for (size_t i = 0; i < instances; ++i) {
    MILSERVE_RETURN_IF_ERROR(SelectBag(annotations, i, builder, draft));
    MILSERVE_RETURN_IF_ERROR(AddInstance(matrix, in_columns, i, builder));
  }
  std::move(builder).Finish(draft);
  return absl::OkStatus();
}

// The features run along the side on which all bags are the same size, or else the one that has
// the model's width.
absl::StatusOr<bool> FindOrientation(const std::vector<MatArray>& bags, const ReadOptions& options,
                                     BagCollection& data) {
  std::set<size_t> heights;
  std::set<size_t> widths;
  double values = 0;
  for (const MatArray& bag : bags) {
    if (bag.size() == 0) continue;
    heights.insert(bag.rows());
    widths.insert(bag.columns());
    values += bag.size();
  }
  if (widths.empty()) return Invalid("all its bags are empty");
  if (values > kMaxValuesInMemory) return TooManyValues();
  bool in_columns = options.instances_in_columns.value_or(widths.size() > 1 && heights.size() == 1);
  if (!options.instances_in_columns && heights.size() == 1 && widths.size() == 1) {
    const size_t height = *heights.begin();
    const size_t width = *widths.begin();
    const size_t wanted =
        options.model_width == 0 ? 0 : options.model_width + options.ignore.size();
    if ((height == wanted) == (width == wanted) && height * width > 1) {
      return AskForOrientation("every bag", height, width);
    }
    in_columns = height == wanted;
  }
  const std::set<size_t>& features = in_columns ? heights : widths;
  if (features.size() > 1) {
    return Invalid("its bags have from ", *features.begin(), " to ", *features.rbegin(),
                   " features; all need the same number");
  }
  data.features = *features.begin();
  return in_columns;
}

// The cells are a vector of bags, or rows of (bag, label).
absl::Status ReadCellLayout(const MatArray& cells, Annotations& annotations,
                            const ReadOptions& options, Draft& draft) {
  BagCollection& data = draft.data;
  const bool paired = cells.columns() == 2 && (cells.rows() > 1 || cells.Cell(0, 1).size() == 1);
  if (!paired && !cells.is_vector()) {
    return Invalid(Quote(cells.name()), " is ", cells.rows(), " by ", cells.columns(),
                   "; it must be a vector of bags, or rows of (bag, label)");
  }
  const size_t count = paired ? cells.rows() : cells.size();
  if (count > kMaxBags) return TooManyBags();
  const bool take_labels = paired && options.label_column.empty() && options.labels.empty() &&
                           options.purpose != Purpose::kPredict;
  if (take_labels) annotations.label = {cells.name() + "{:, 2}", Texts(count)};
  std::vector<MatArray> bags;
  for (size_t i = 0; i < count; ++i) {
    bags.push_back(cells.Cell(i % cells.rows(), i / cells.rows()));
    if (bags.back().kind() != Kind::kNumbers) {
      return Invalid("cell ", i + 1, " of ", Quote(cells.name()), " is not a matrix of numbers");
    }
    if (!take_labels) continue;
    const absl::StatusOr<Texts> labels = cells.Cell(i, 1).Texts();
    MILSERVE_RETURN_IF_ERROR(Within(labels.status(), "the label of bag ", i + 1));
    for (const std::string& label : *labels) {
      MILSERVE_RETURN_IF_ERROR(
          SetOnce(absl::StrCat(i + 1), "label", label, annotations.label.texts[i]));
    }
  }
  MILSERVE_RETURN_IF_ERROR(CheckCounts(annotations, count, "bag"));
  MILSERVE_ASSIGN_OR_RETURN(const bool in_columns, FindOrientation(bags, options, data));
  MILSERVE_RETURN_IF_ERROR(CheckShape(1, data.features));

  BagBuilder builder(data.features);
  for (size_t i = 0; i < count; ++i) {
    MILSERVE_RETURN_IF_ERROR(SelectBag(annotations, i, builder, draft));
    for (size_t instance = 0; instance < bags[i].size() / data.features; ++instance) {
      MILSERVE_RETURN_IF_ERROR(AddInstance(bags[i], in_columns, instance, builder));
    }
  }
  std::move(builder).Finish(draft);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Draft> ReadMat(const std::string& path, const ReadOptions& options) {
  if (!options.bag_by.empty()) return Invalid("--bag-by needs a table; give one with --labels");
  const v1::Task task = options.task.value_or(v1::TASK_CLASSES);
  if (options.labels.empty() && options.purpose != Purpose::kPredict &&
      (TaskOf(task).labels() || TaskOf(task).timed() || !options.time_column.empty())) {
    return Invalid("several labels and survival need a table; give one with --labels");
  }
  MILSERVE_ASSIGN_OR_RETURN(std::vector<MatArray> arrays, ReadMatVariables(path));
  const Variables variables(std::move(arrays));
  MILSERVE_ASSIGN_OR_RETURN(const MatArray* features, variables.FindFeatures(options.variable));
  MILSERVE_ASSIGN_OR_RETURN(Annotations annotations, FindAnnotations(variables, features, options));
  Draft draft;
  draft.facts.task = task;
  BagCollection& data = draft.data;
  const auto read_layout = features->kind() == Kind::kCells ? ReadCellLayout : ReadMatrixLayout;
  for (const Annotation& group : annotations.groups) draft.group_columns.push_back({group.name});
  MILSERVE_RETURN_IF_ERROR(read_layout(*features, annotations, options, draft));
  data.format = "MATLAB";
  data.roles.bag = annotations.bag.name;
  return draft;
}

}  // namespace milserve::client
