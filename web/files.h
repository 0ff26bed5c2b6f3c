// The files that draw the server's pages and the offline reports, built into the program.
#ifndef MILSERVE_WEB_FILES_H_
#define MILSERVE_WEB_FILES_H_

#include <span>
#include <string_view>

namespace milserve::web {

struct File {
  // Within web, as in a URL: "/pages/main.js".
  std::string_view path;
  std::string_view media_type;
  std::string_view content;
};

// All that the pages need. A figure that is saved as PNG passes through a data: image.
inline constexpr std::string_view kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

std::span<const File> Files();

// "/" is the pages' front door. Null if there is no such file.
const File* FindFile(std::string_view url_path);

}  // namespace milserve::web

#endif  // MILSERVE_WEB_FILES_H_
