// inspect and convert, which read the data and need no server.
#include <array>
#include <filesystem>

#include "absl/strings/str_format.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/inputs.h"
#include "client/cli/commands/outputs.h"
#include "client/cli/print/data_summary.h"
#include "client/cpp/heat_maps.h"
#include "client/readers/read_bags.h"
#include "client/readers/study/folds_file.h"
#include "client/report/answers.h"
#include "client/report/message_json.h"
#include "client/report/output_file.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

// NumPy's format 1.0, with a header of 128 bytes.
absl::Status WriteNpy(const BagCollection& data, const std::string& path) {
  constexpr std::array<char, 10> kStart = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, 118, 0};
  const std::string header =
      absl::StrFormat("{'descr': '<f%d', 'fortran_order': False, 'shape': (%d, %d), }",
                      ElementBytes(data.type), data.instances(), data.features);
  absl::Status read;
  const absl::Status written = WriteFile(path, [&](std::ostream& out) {
    out.write(kStart.data(), kStart.size()) << absl::StrFormat("%-117s\n", header);
    for (const Bag& bag : data.bags) {
      read.Update(data.ReadRows(bag, [&](BagView block) {
        out << block.bytes();
        return absl::OkStatus();
      }));
    }
    // The file is then not kept.
    if (!read.ok()) out.setstate(std::ios::failbit);
  });
  return read.ok() ? written : read;
}

void WriteBagFacts(const BagCollection& data, const Bag& bag, JsonWriter& json) {
  json.Field("id", bag.id)
      .Field("rows", bag.rows)
      .Field("label", bag.label)
      .Field("group", bag.group);
  json.Key("values").Values(bag.values).Key("covariates").Values(bag.covariates);
  json.Key("columns").Object([&] {
    for (size_t i = 0; i < data.strata.size(); ++i) json.Field(data.strata[i], bag.strata[i]);
  });
  json.Key("sites").Object([&] {
    for (const auto& [name, value] : bag.sites) json.Field(name, value);
  });
  json.Key("instance_ids")
      .Values(bag.instance_ids)
      .Key("instance_labels")
      .Values(bag.instance_labels);
  json.Key("instance_types").Values(bag.instance_types);
  json.Key("coords").Array([&] {
    for (const Coords at : bag.coords) json.Values(std::array{at.x, at.y});
  });
  json.Field("points", bag.points).Key("sections").Values(bag.sections);
  json.Key("slides").Objects(bag.slides, [&](const Slide& slide) {
    json.Field("id", slide.id).Field("first_row", slide.first_row).Field("rows", slide.rows);
    if (slide.tile_size) json.Field("tile_size", *slide.tile_size);
    json.Field("unit", UnitName(slide.unit));
  });
}

void WriteBagList(const BagCollection& data, const FoldsFile& folds, JsonWriter& json) {
  json.Field("task", TaskName(data.outcome.task())).Key("outcome").Values(data.outcome.names());
  json.Key("outcome_columns").Values(OriginOf(data).outcome_columns());
  json.Field("event_meaning", data.outcome.event_meaning());
  json.Key("event_value").Values(data.answers.event_value);
  json.Key("position_columns").Values(data.roles.position);
  json.Field("features", data.features).Key("feature_names").Values(data.feature_names);
  json.Field("from_table", data.from_table).Field("missing_values", data.missing_values);
  json.Field("encoder", data.encoder).Field("bag_by", data.bag_by);
  WriteMessage(data.extraction, json.Key("extraction"));
  WriteRoles(data.roles, json.Key("columns"));
  json.Field("instance_type_column", data.roles.instance_type);
  json.Key("covariates").Objects(data.covariates, [&](const v1::Covariate& covariate) {
    json.Field("name", covariate.name()).Field("categorical", covariate.categorical());
  });
  json.Key("warnings").Values(data.warnings);
  json.Key("folds").Array([&] {
    for (const std::vector<std::string>& repeat : folds.repeats) json.Values(repeat);
  });
  json.Key("bags").Objects(data.bags, [&](const Bag& bag) { WriteBagFacts(data, bag, json); });
}

}  // namespace

absl::Status Inspect(const Arguments& arguments) {
  ReadOptions options = arguments.read;
  options.purpose = Purpose::kInspect;
  MILSERVE_ASSIGN_OR_RETURN(BagCollection data, ReadBags(arguments.data, options));
  MILSERVE_ASSIGN_OR_RETURN(const Survey survey, ExamineData(data, arguments));
  PresentData(data, survey, arguments.json);
  return absl::OkStatus();
}

absl::Status Convert(const Arguments& arguments) {
  MILSERVE_RETURN_IF_ERROR(MakeFolder(arguments.folder));
  const std::filesystem::path folder = arguments.folder;
  Arguments files = arguments;
  for (const char* name : {"features.npy", "bags.json"}) {
    files.output = folder / name;
    MILSERVE_RETURN_IF_ERROR(CheckOutputs(files));
  }
  ReadOptions options = arguments.read;
  options.purpose = arguments.unlabelled ? Purpose::kPredict : Purpose::kLearn;
  options.keep_coords = true;
  MILSERVE_ASSIGN_OR_RETURN(BagCollection data, ReadBags(arguments.data, options));
  FoldsFile folds;
  if (!arguments.folds_file.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(folds, ReadFolds(arguments.folds_file, data));
    data.warnings.insert(data.warnings.end(), folds.warnings.begin(), folds.warnings.end());
  }
  MILSERVE_ASSIGN_OR_RETURN(const Survey survey, ExamineData(data, arguments));
  MILSERVE_ASSIGN_OR_RETURN(const v1::TrainingSettings settings, SettingsFor(data, arguments));
  MILSERVE_RETURN_IF_ERROR(WriteNpy(data, folder / "features.npy"));
  MILSERVE_RETURN_IF_ERROR(WriteFile(folder / "bags.json", [&](std::ostream& out) {
    JsonWriter json(out);
    json.Object([&] {
      WriteBagList(data, folds, json.Key("keep_features").Values(settings.keep_features()));
    });
  }));
  PresentData(data, survey, arguments.json);
  return absl::OkStatus();
}

}  // namespace milserve::client
