#include "client/readers/unicode.h"

#include <utf8proc.h>

#include <cstdint>
#include <cstdlib>
#include <memory>

namespace milserve::client {
namespace {

std::string Normalized(const std::string& text, uint8_t* (*normalize)(const uint8_t*)) {
  const std::unique_ptr<uint8_t, void (*)(void*)> normal(
      normalize(reinterpret_cast<const uint8_t*>(text.c_str())), std::free);
  return normal != nullptr ? reinterpret_cast<const char*>(normal.get()) : text;
}

}  // namespace

std::string Composed(const std::string& text) { return Normalized(text, utf8proc_NFC); }

std::string Folded(const std::string& text) { return Normalized(text, utf8proc_NFKC_Casefold); }

}  // namespace milserve::client
