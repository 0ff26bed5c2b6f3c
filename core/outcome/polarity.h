#ifndef MILSERVE_CORE_OUTCOME_POLARITY_H_
#define MILSERVE_CORE_OUTCOME_POLARITY_H_

#include <optional>
#include <string>

namespace milserve {

// Which of two classes is the positive one, 0 or 1, by their names alone: tumour against normal,
// case against control, X against non-X, or the greater of two numbers. Absent for names such as
// A and B.
std::optional<size_t> UsualPositive(const std::string& first, const std::string& second);

}  // namespace milserve

#endif  // MILSERVE_CORE_OUTCOME_POLARITY_H_
