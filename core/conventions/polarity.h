#ifndef MILSERVE_CORE_CONVENTIONS_POLARITY_H_
#define MILSERVE_CORE_CONVENTIONS_POLARITY_H_

#include <optional>
#include <string>

namespace milserve {

// Which of two classes is the positive one, 0 or 1, where whole names leave no doubt: tumour
// against normal, ER+ against ER-, or the greater of two numbers. Absent for names such as A and B,
// and where only a word is known, as in "low grade glioma" against "gliosis".
std::optional<size_t> UsualPositive(const std::string& first, const std::string& second);

// Where the names do not decide: which class stands last. That is X beside non-X, and otherwise the
// later in the alphabet.
size_t LastClass(const std::string& first, const std::string& second);

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_POLARITY_H_
