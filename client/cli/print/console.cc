#include "client/cli/print/console.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <sstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

constexpr std::chrono::milliseconds kDrawEvery(100);
constexpr absl::string_view kClearLine = "\r\033[K";

}  // namespace

void Print(absl::string_view line) { std::cout << Printable(line) << '\n'; }

void PrintTable(const std::vector<Row>& rows) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    // A last cell pushes nothing aside, so a long one does not widen its column.
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      widths[i] = std::max(widths[i], DisplayWidth(Printable(row[i])));
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = Printable(row[i]);
      line += cell;
      if (i + 1 < row.size()) line.append(widths[i] + 2 - DisplayWidth(cell), ' ');
    }
    std::cout << absl::StripTrailingAsciiWhitespace(line) << '\n';
  }
}

void PrintJson(absl::FunctionRef<void(JsonWriter&)> fields) {
  JsonWriter json(std::cout);
  json.Object([&] { fields(json); });
  std::cout << '\n';
}

void PrintResult(bool as_json, absl::string_view line,
                 absl::FunctionRef<void(JsonWriter&)> fields) {
  if (as_json) {
    PrintJson(fields);
  } else {
    Print(line);
  }
}

void Note(absl::string_view text) {
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    std::cerr << Printable(line) + '\n';
  }
}

void PrintError(const absl::Status& error, bool as_json) {
  if (!as_json) {
    Note(absl::StrCat("error: ", error.message()));
    return;
  }
  std::ostringstream line;
  JsonWriter json(line);
  json.Object([&] {
    json.Field("code", absl::StatusCodeToString(error.code())).Field("error", error.message());
  });
  std::cerr << line.str() + '\n';
}

std::string BytesText(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
  double size = bytes;
  size_t unit = 0;
  for (; size >= 1'024 && unit + 1 < kUnits.size(); ++unit) size /= 1'024;
  return absl::StrFormat("%.*f %s", unit == 0 ? 0 : 1, size, kUnits[unit]);
}

std::string TimeText(int64_t unix_seconds) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixSeconds(unix_seconds),
                          absl::LocalTimeZone());
}

ProgressBar::ProgressBar(std::string task)
    : task_(std::move(task)),
      enabled_(isatty(STDERR_FILENO) == 1),
      next_draw_(std::chrono::steady_clock::now() + kDrawEvery) {}

ProgressBar::~ProgressBar() {
  if (drawn_) std::cerr << kClearLine;
}

void ProgressBar::Show(double share, absl::string_view remark) {
  if (!enabled_ || std::chrono::steady_clock::now() < next_draw_) return;
  next_draw_ = std::chrono::steady_clock::now() + kDrawEvery;
  drawn_ = true;
  constexpr int kCells = 30;
  share = share > 0 ? std::min(share, 1.0) : 0;
  std::cerr << absl::StrFormat("%s%s [%-*s] %3.0f%% %s", kClearLine, task_, kCells,
                               std::string(static_cast<size_t>(share * kCells), '#'), 100 * share,
                               remark);
}

Progress ProgressBar::AsProgress() {
  return [this](double share) { Show(share); };
}

}  // namespace milserve::client
