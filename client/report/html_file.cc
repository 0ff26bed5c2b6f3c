#include "client/report/html_file.h"

#include <filesystem>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "google/protobuf/util/json_util.h"
#include "web/files.h"

namespace milserve::client {
namespace {

// A module within a file has no address for its imports to be relative to, so each goes by a name
// such as "web/draw/dom.js", which this maps to its text.
void WriteImportMap(JsonWriter& json) {
  json.Key("imports").Object([&] {
    for (const web::File& file : web::Files()) {
      if (!file.path.ends_with(".js") || file.path.starts_with("/pages/")) continue;
      const std::filesystem::path path(file.path);
      const std::string beside = absl::StrCat(" from \"web", path.parent_path().string(), "/");
      const std::string text = absl::StrReplaceAll(
          std::string(file.content), {{" from \"./", beside}, {" from \"../", " from \"web/"}});
      json.Field("web" + path.string(), "data:text/javascript;base64," + absl::Base64Escape(text));
    }
  });
}

}  // namespace

HtmlFile::HtmlFile(std::ostream& out) : out_(out) {
  out_ << R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:;
  style-src 'unsafe-inline'; script-src 'unsafe-inline' data:; base-uri 'none'; form-action 'none'">
<title>milserve</title>
<link rel="icon" href="data:,">
<style>
)" << web::FindFile("/style.css")->content
       << R"(</style>
<body>
<main><p class="loading">Loading the report. If this stays, open the file in a browser of 2023 or
later, with JavaScript turned on.</p></main>
)";
}

void HtmlFile::Open(absl::string_view name) {
  out_ << R"(<script type="application/json" id="data-)" << name << "\">";
}

void HtmlFile::Add(absl::string_view name, const google::protobuf::Message& message) {
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(message, &json).ok()) {
    out_.setstate(std::ios::failbit);
  }
  Open(name);
  out_ << absl::StrReplaceAll(json, {{"<", "\\u003c"}}) << "</script>\n";
}

void HtmlFile::AddObject(absl::string_view name, absl::FunctionRef<void(JsonWriter&)> fields) {
  Open(name);
  JsonWriter json(out_);
  json.Object([&] { fields(json); });
  out_ << "</script>\n";
}

void HtmlFile::Finish(absl::string_view script) {
  out_ << R"(<script type="importmap">)";
  JsonWriter json(out_);
  json.Object([&] { WriteImportMap(json); });
  out_ << "</script>\n"
       << R"(<script type="module">import "web/reports/)" << script
       << "\";</script>\n</body>\n</html>\n";
}

}  // namespace milserve::client
