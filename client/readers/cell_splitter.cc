#include "client/readers/cell_splitter.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/readers/byte_words.h"
#include "client/readers/limits.h"

namespace milserve::client {
namespace {

// Sets bit i if text[i] equals `byte`, for 64 bytes.
uint64_t MatchBlock(const char* text, char byte) {
  constexpr uint64_t kGatherTopBits = 0x0002040810204081;
  uint64_t matches = 0;
  for (size_t i = 0; i < 64; i += 8) {
    matches |= (MatchBytes(LoadWord<uint64_t>(text + i), byte) * kGatherTopBits) >> 56 << i;
  }
  return matches;
}

}  // namespace

bool CellSplitter::Start(absl::string_view line) {
  if (!absl::StrContains(line, '"')) {
    SplitPlain(line);
    return true;
  }
  cells_.clear();
  text_.clear();
  ends_.clear();
  return SplitQuoted(line, false);
}

bool CellSplitter::Continue(absl::string_view line) {
  text_ += '\n';
  return SplitQuoted(line, true);
}

// Writes over the last row's cells, which are most likely as many.
[[gnu::flatten]] void CellSplitter::SplitPlain(absl::string_view line) {
  size_t count = 0;
  size_t start = 0;
  const auto cut = [&](size_t end) {
    if (count == cells_.size()) [[unlikely]]
      cells_.resize(count + 64);
    cells_[count++] = {line.data() + start, end - start};
    start = end + 1;
  };
  size_t at = 0;
  for (; at + 64 <= line.size() && count <= kMaxColumns; at += 64) {
    for (uint64_t ends = MatchBlock(line.data() + at, separator_); ends != 0; ends &= ends - 1) {
      cut(at + std::countr_zero(ends));
    }
  }
  for (; at < line.size() && count <= kMaxColumns; ++at) {
    if (line[at] == separator_) cut(at);
  }
  cut(line.size());
  cells_.resize(count);
}

bool CellSplitter::SplitQuoted(absl::string_view line, bool inside_quotes) {
  const auto take_until = [&](char stop) {
    const size_t length = std::min(line.find(stop), line.size());
    text_.append(line.data(), length);
    const bool found = length < line.size();
    line.remove_prefix(length + (found ? 1 : 0));
    return found;
  };
  for (bool more = true; more && ends_.size() <= kMaxColumns;) {
    if (!inside_quotes) {
      const size_t first = line.find_first_not_of(' ');
      inside_quotes = first != absl::string_view::npos && line[first] == '"';
      if (inside_quotes) line.remove_prefix(first + 1);
    }
    while (inside_quotes) {
      if (!take_until('"')) return false;
      inside_quotes = absl::ConsumePrefix(&line, "\"");
      if (inside_quotes) text_ += '"';
    }
    more = take_until(separator_);
    ends_.push_back(text_.size());
  }
  size_t start = 0;
  for (const size_t end : ends_) {
    cells_.emplace_back(text_.data() + start, end - start);
    start = end;
  }
  return true;
}

}  // namespace milserve::client
