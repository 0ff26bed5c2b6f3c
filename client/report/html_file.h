#ifndef MILSERVE_CLIENT_REPORT_HTML_FILE_H_
#define MILSERVE_CLIENT_REPORT_HTML_FILE_H_

#include <ostream>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "client/report/json_writer.h"
#include "google/protobuf/message.h"

namespace milserve::client {

// Writes one HTML file that loads nothing: named pieces of JSON, and the scripts of web that
// draw them. Add the pieces, then call Finish.
class HtmlFile {
 public:
  explicit HtmlFile(std::ostream& out);

  // In protobuf's own JSON, as the server's pages get it. A failure sets the stream's failbit.
  void Add(absl::string_view name, const google::protobuf::Message& message);
  void AddObject(absl::string_view name, absl::FunctionRef<void(JsonWriter&)> fields);

  // `script` is the one of web/reports that runs.
  void Finish(absl::string_view script);

 private:
  void Open(absl::string_view name);

  std::ostream& out_;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_REPORT_HTML_FILE_H_
