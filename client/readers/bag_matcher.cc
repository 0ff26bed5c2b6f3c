#include "client/readers/bag_matcher.h"

#include <utf8proc.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "absl/strings/match.h"
#include "client/cpp/text.h"
#include "client/readers/limits.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

// A list, since what follows a dot is often part of an id: 7.0, or TCGA-...-DX1.9B7FD3EA.
constexpr std::array kExtensions = {
    ".svs", ".tif",  ".tiff", ".ome.tif", ".ome.tiff", ".qptiff",  ".ndpi",    ".mrxs", ".scn",
    ".vms", ".vmu",  ".vsi",  ".bif",     ".czi",      ".isyntax", ".svslide", ".dcm",  ".sdpc",
    ".kfb", ".png",  ".jpg",  ".jpeg",    ".wav",      ".flac",    ".mp3",     ".ogg",  ".sdf",
    ".mol", ".mol2", ".h5",   ".hdf5",    ".npy",      ".pt"};

// With each accent joined to its letter (NFC). macOS keeps them apart in file names.
std::string Composed(const std::string& text) {
  const std::unique_ptr<uint8_t, void (*)(void*)> composed(
      utf8proc_NFC(reinterpret_cast<const uint8_t*>(text.c_str())), std::free);
  return composed != nullptr ? reinterpret_cast<const char*>(composed.get()) : text;
}

}  // namespace

BagMatcher::BagMatcher(const std::vector<Bag>& bags) : bags_(bags), claims_(bags.size()) {
  for (size_t i = 0; i < bags.size(); ++i) positions_.emplace(bags[i].id, i);
  for (size_t i = 0; i < bags.size(); ++i) positions_.emplace(Composed(bags[i].id), i);
}

std::optional<size_t> BagMatcher::FindExactly(absl::string_view id) const {
  auto found = positions_.find(std::string(id));
  if (found == positions_.end()) found = positions_.find(Composed(std::string(id)));
  return found != positions_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<size_t> BagMatcher::Find(absl::string_view id) const {
  std::optional<size_t> found = FindExactly(id);
  const absl::string_view name = id.substr(id.find_last_of("/\\") + 1);
  for (const absl::string_view extension : kExtensions) {
    if (!found && absl::EndsWithIgnoreCase(name, extension)) {
      found = FindExactly(name.substr(0, name.size() - extension.size()));
    }
  }
  return found;
}

absl::StatusOr<std::optional<size_t>> BagMatcher::Match(absl::string_view id) {
  if (id.empty()) return Invalid("the id is blank; fill it in, or remove the line");
  MILSERVE_RETURN_IF_ERROR(CheckText("id", id));
  const std::optional<size_t> found = Find(id);
  if (!found) return found;
  std::string& claim = claims_[*found];
  if (!claim.empty() && claim != id) {
    return Invalid("the ids ", Quote(claim), " and ", Quote(id), " both claim the file or bag ",
                   Quote(bags_[*found].id), "; remove one of them");
  }
  claim = std::string(id);
  return found;
}

}  // namespace milserve::client
