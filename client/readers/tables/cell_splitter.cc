#include "client/readers/tables/cell_splitter.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/readers/limits.h"

namespace milserve::client {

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

[[gnu::flatten]] void CellSplitter::SplitPlain(absl::string_view line) {
  cells_.clear();
  const char* start = line.data();
  const char* const end = start + line.size();
  while (start != end && cells_.size() <= kMaxColumns) {
    const auto* stop = static_cast<const char*>(std::memchr(start, separator_, end - start));
    if (stop == nullptr) break;
    cells_.emplace_back(start, stop - start);
    start = stop + 1;
  }
  cells_.emplace_back(start, end - start);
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
