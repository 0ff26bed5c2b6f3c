// Which files hold bags.
#ifndef MILSERVE_CLIENT_READERS_IO_BAG_FOLDER_H_
#define MILSERVE_CLIENT_READERS_IO_BAG_FOLDER_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace milserve::client {

// In lower case, with its dot.
std::string ExtensionOf(const std::filesystem::path& path);
// Without a final .gz.
std::filesystem::path Unzipped(std::filesystem::path path);

// Whether it is .csv or .tsv, gzipped or not.
bool IsTableFile(const std::filesystem::path& path);
// Where slideflow keeps the coords of a bag's file, and how the bags of a folder were made.
std::filesystem::path IndexFileOf(std::filesystem::path path);
inline constexpr char kBagsConfigFile[] = "bags_config.json";

// The paths of all files below `folder`, from there and in order. A hidden folder, or a second
// link to a folder, is not entered, and is listed with a final slash.
absl::StatusOr<std::vector<std::string>> ListFilesBelow(const std::filesystem::path& folder);

// Paths from the folder, in order.
struct BagFolder {
  // Not empty. Arrays or, if there are none, tables.
  std::vector<std::string> bags;
  std::vector<std::string> passed_over;
};

// The label `tables` may lie in the folder, and are in neither list.
absl::StatusOr<BagFolder> ListBagFolder(const std::filesystem::path& folder,
                                        const std::vector<std::string>& tables = {});

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_IO_BAG_FOLDER_H_
