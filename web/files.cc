#include "web/files.h"

#include <algorithm>

namespace milserve::web {
namespace {

using namespace std::string_view_literals;

constexpr File kFiles[] = {
#include "web/contents.inc"
};

}  // namespace

std::span<const File> Files() { return kFiles; }

const File* FindFile(std::string_view url_path) {
  const File* found =
      std::ranges::find(kFiles, url_path == "/" ? "/index.html" : url_path, &File::path);
  return found == std::end(kFiles) ? nullptr : found;
}

}  // namespace milserve::web
