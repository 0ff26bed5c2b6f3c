// When two of a user's texts mean the same. All take UTF-8.
#ifndef MILSERVE_CORE_BASE_SPELLING_H_
#define MILSERVE_CORE_BASE_SPELLING_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace milserve {

// Equal for texts that differ only in letter case, in the form of a letter or in their spaces.
std::string TextKey(absl::string_view text);

// As TextKey, and also equal for one number in two notations, such as 1, +1, 01 and 1.0.
std::string ValueKey(absl::string_view text);

// The finite number that the text spells, if it does.
std::optional<double> NumberOf(absl::string_view text);

// The words of a name in lower case: seqBatch_ID gives seq, batch and id.
std::vector<std::string> WordsOf(absl::string_view name);

// Whether the text is blank, or what R, pandas, a spreadsheet or a clinical registry writes for an
// unknown value.
bool MeansMissing(absl::string_view text);

// 1 or 0 in any notation, true or false, yes or no.
std::optional<bool> ParseFlag(absl::string_view text);

// Each text in one spelling for all that share its ValueKey: the shortest of a number, and
// otherwise the commonest, without spaces around it.
std::vector<std::string> UnifySpellings(std::span<const std::string> texts);

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_SPELLING_H_
