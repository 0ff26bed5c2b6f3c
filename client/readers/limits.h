// What the readers accept, beyond core/bags/limits.h.
#ifndef MILSERVE_CLIENT_READERS_LIMITS_H_
#define MILSERVE_CLIENT_READERS_LIMITS_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/bags/limits.h"

namespace milserve::client {

// Text and MATLAB files are held in memory, at four bytes for each value.
inline constexpr size_t kMaxValuesInMemory = size_t{1} << 30;
inline constexpr size_t kMaxColumns = 2 * kMaxFeatures;
// A label table is held in memory too.
inline constexpr size_t kMaxLabelCells = size_t{1} << 28;
// A zipped table, a workbook, a chunk of lzf or a tensor that is not contiguous is unpacked whole.
inline constexpr size_t kMaxUnpackedBytes = size_t{1} << 30;
inline constexpr size_t kMaxFolderEntries = 8 * kMaxBags;
// ARFF writes a whole bag on one line.
inline constexpr size_t kMaxLineBytes = size_t{256} << 20;

// InvalidArgument unless a bag may have this shape. It may have no rows.
absl::Status CheckShape(uint64_t rows, uint64_t features);

// InvalidArgument unless `text`, which is a `what`, is UTF-8 and short enough.
absl::Status CheckText(absl::string_view what, absl::string_view text);

absl::Status TooManyBags();
absl::Status TooManyValues();

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_LIMITS_H_
