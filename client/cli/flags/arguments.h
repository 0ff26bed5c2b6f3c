#ifndef MILSERVE_CLIENT_CLI_FLAGS_ARGUMENTS_H_
#define MILSERVE_CLIENT_CLI_FLAGS_ARGUMENTS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cpp/bag_collection.h"
#include "client/cpp/connect_options.h"
#include "client/readers/read_options.h"
#include "milserve/v1/training.pb.h"

namespace milserve::client {

class Client;

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;
// With --keep-going.
inline constexpr int kExitSomeBagsFailed = 3;

// The command line. docs/reference.md lists the flags.
struct Arguments {
  // One of the two is set. The second needs no server.
  absl::Status (*command)(const Client&, const Arguments&) = nullptr;
  absl::Status (*offline_command)(const Arguments&) = nullptr;
  ConnectOptions connect;
  bool json = false;
  bool details = false;

  // A model, a job or a data set on the server.
  std::string name;
  // The one that it is compared with.
  std::string second_name;
  // A model file, or the bags of find-marks.
  std::string file;

  // Run on a private server, whose store is temporary unless one is named.
  bool local = false;
  std::string store;
  // With `local`, the file that stands for the model: train writes it, and the others read it.
  std::string model_file;
  std::string second_model_file;

  std::vector<std::string> data;
  ReadOptions read;
  bool by_position = false;
  bool whole_bags = false;
  bool allow_out_of_range = false;
  bool unlabelled = false;

  // KEY=VALUE, from --set and from the flags that stand for one.
  std::vector<std::string> settings;
  std::string request_id;
  bool detach = false;
  bool no_promote = false;
  bool replace = false;
  bool force = false;
  bool erase = false;
  bool leave_out_seen = false;
  bool other_cohort = false;
  std::string marks;
  std::vector<std::string> outline_classes;
  // For find-marks: those of the outcome.
  std::vector<std::string> classes;

  std::string folds_file;
  uint32_t folds = 0;
  uint32_t repeats = 0;
  std::string folds_by;
  std::string by;
  // As far as flags say it, without the data.
  v1::EvidenceOptions evidence;
  std::optional<double> tolerance;

  // The ids of those to show; empty for all.
  std::vector<std::string> bags;
  std::optional<size_t> top;
  uint32_t matches = 10;
  std::string target;
  std::optional<double> tile_size;
  std::optional<double> microns_per_pixel;
  std::optional<Coords> origin;
  std::string thumbnails;
  std::optional<double> thumbnail_downsample;

  std::string output;
  std::string report;
  std::string geojson;
  std::string shares;
  // What convert writes in.
  std::string folder;
};

// Fills `arguments`, or else prints help, the version or an error and returns the exit status.
std::optional<int> ParseArguments(int argc, char** argv, Arguments& arguments);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_FLAGS_ARGUMENTS_H_
