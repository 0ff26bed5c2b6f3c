// What the commands print. Results go to standard output, and all else to standard error. Text is
// escaped here, so that no id can steer the terminal.
#ifndef MILSERVE_CLIENT_CLI_PRINT_CONSOLE_H_
#define MILSERVE_CLIENT_CLI_PRINT_CONSOLE_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/cpp/bag_collection.h"
#include "client/report/json_writer.h"
#include "core/figures/notation.h"

namespace milserve::client {

using Row = std::vector<std::string>;

void Print(absl::string_view line);
// In aligned columns.
void PrintTable(const std::vector<Row>& rows);
void PrintJson(absl::FunctionRef<void(JsonWriter&)> fields);
// One or the other.
void PrintResult(bool as_json, absl::string_view line, absl::FunctionRef<void(JsonWriter&)> fields);

// Keeps the line breaks of `text`.
void Note(absl::string_view text);
template <typename Texts>
void Warn(const Texts& warnings) {
  for (const std::string& warning : warnings) Note("warning: " + warning);
}
// As JSON, it is one line with `code` and `error`.
void PrintError(const absl::Status& error, bool as_json);

// "512 B", "3.8 GiB".
std::string BytesText(uint64_t bytes);
// "2031-05-17 09:30:00", in local time.
std::string TimeText(int64_t unix_seconds);

// Shows only on a terminal, and only once the work has taken a moment. Leaves nothing behind.
class ProgressBar {
 public:
  explicit ProgressBar(std::string task);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Show(double share, absl::string_view remark = "");
  // Valid for as long as the bar is.
  Progress AsProgress();

 private:
  const std::string task_;
  const bool enabled_;
  std::chrono::steady_clock::time_point next_draw_;
  bool drawn_ = false;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_PRINT_CONSOLE_H_
