#include "client/readers/io/line_reader.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "absl/strings/strip.h"
#include "client/readers/limits.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

constexpr size_t kReadBytes = size_t{64} << 10;
// Its magic number, and the first byte of a page's header.
constexpr const char* kParquetStart = "PAR1\x15";

}  // namespace

absl::StatusOr<LineReader> LineReader::Open(const std::string& path) {
  gzFile file = gzopen(path.c_str(), "rb");
  if (file == nullptr) return absl::ErrnoToStatus(errno, "cannot open it");
  return LineReader(file);
}

LineReader::LineReader(gzFile_s* file) : file_(file, gzclose) {}

LineReader::LineReader(std::string text)
    : file_(nullptr, gzclose), buffer_(std::move(text)), end_(buffer_.size()), exhausted_(true) {}

bool LineReader::Next(absl::string_view& line) {
  while (status_.ok()) {
    const size_t stop = start_ + std::strcspn(buffer_.c_str() + start_, "\r\n");
    if (number_ == 0 && buffer_.starts_with(kParquetStart)) {
      status_ = Invalid(kParquetRefusal);
    } else if (stop < end_ && buffer_[stop] == '\0') {
      status_ = Invalid("line ", number_ + 1, " holds a NUL byte, so this is not UTF-8 text; ",
                        "save it as UTF-8 (in a spreadsheet, as \"CSV UTF-8\")");
    } else if (stop - start_ > kMaxLineBytes) {
      status_ = Invalid("line ", number_ + 1, " is past the limit of ", kMaxLineBytes, " bytes");
    } else if (!exhausted_ && stop + 1 >= end_) {
      Refill();  // Also where a CR comes last, since an LF may follow.
    } else if (start_ == end_) {
      break;
    } else {
      line = absl::string_view(buffer_).substr(start_, stop - start_);
      if (++number_ == 1) absl::ConsumePrefix(&line, "\uFEFF");
      const bool crlf = buffer_[stop] == '\r' && buffer_[stop + 1] == '\n';
      start_ = std::min(end_, stop + (crlf ? 2 : 1));
      return true;
    }
  }
  return false;
}

void LineReader::Refill() {
  const size_t kept = end_ - start_;
  std::memmove(buffer_.data(), buffer_.data() + start_, kept);
  // Doubling keeps the time for a long line in proportion to its length.
  const size_t wanted = std::max(kReadBytes, std::min(kept, kMaxLineBytes - kept));
  buffer_.resize(std::max(buffer_.size(), kept + wanted + 1));
  const int got = gzread(file_.get(), buffer_.data() + kept, wanted);
  int code = Z_OK;
  gzerror(file_.get(), &code);
  if (code != Z_OK) {
    status_ = code == Z_ERRNO ? absl::ErrnoToStatus(errno, "cannot read it")
                              : Invalid("the gzip data is damaged or cut short; copy it again");
    return;
  }
  start_ = 0;
  end_ = kept + got;
  buffer_[end_] = '\0';
  exhausted_ = got == 0;
}

}  // namespace milserve::client
