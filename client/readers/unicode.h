// Texts that look the same to people. Both take UTF-8, and return anything else unchanged.
#ifndef MILSERVE_CLIENT_READERS_UNICODE_H_
#define MILSERVE_CLIENT_READERS_UNICODE_H_

#include <string>

namespace milserve::client {

// With each accent joined to its letter (NFC). macOS keeps them apart in file names.
std::string Composed(const std::string& text);

// Equal for texts that differ only in letter case, in the form of a letter or in the kind of space.
std::string Folded(const std::string& text);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_UNICODE_H_
