// Eight bytes of text at a time, in one little-endian integer. The cells of a table are short and
// of uneven length, so a loop over their bytes would mispredict once or twice in each.
#ifndef MILSERVE_CLIENT_READERS_BYTE_WORDS_H_
#define MILSERVE_CLIENT_READERS_BYTE_WORDS_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "absl/strings/string_view.h"

namespace milserve::client {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint64_t kEachByte = 0x0101010101010101;

template <typename Word>
uint64_t LoadWord(const char* text) {
  Word word;
  std::memcpy(&word, text, sizeof word);
  return word;
}

// Sets the top bit of each byte of `word` that equals `byte`.
inline uint64_t MatchBytes(uint64_t word, char byte) {
  constexpr uint64_t kLow = 0x7F * kEachByte;
  word ^= kEachByte * static_cast<unsigned char>(byte);
  return ~(((word & kLow) + kLow) | word | kLow);
}

// 1 to 8 bytes, with '0's before them to fill the word. Reads nothing outside them.
inline uint64_t LoadWithZeros(const char* text, size_t size) {
  const auto byte = [&](size_t at) { return LoadWord<uint8_t>(text + at) << (8 * at); };
  const uint64_t word = size >= 4 ? LoadWord<uint32_t>(text) | LoadWord<uint32_t>(text + size - 4)
                                                                   << (8 * size - 32)
                                  : byte(0) | byte(size / 2) | byte(size - 1);
  return word << (64 - 8 * size) | ('0' * kEachByte) >> (8 * size - 1) >> 1;
}

inline bool AreDigits(uint64_t word) {
  return (((word + 0x46 * kEachByte) | (word - '0' * kEachByte)) & (0x80 * kEachByte)) == 0;
}

// The number that eight digits spell: neighbours are joined into pairs, fours and then all.
inline int64_t DigitsValue(uint64_t word) {
  word -= '0' * kEachByte;
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  return (word * 10'000 + (word >> 32)) & 0xFFFFFFFF;
}

// Eight bytes of a decimal number.
struct DecimalWord {
  DecimalWord(uint64_t word, char mark) {
    const uint64_t marks = MatchBytes(word, mark);
    has_mark = marks != 0;
    decimals = (std::countl_zero(marks) / 8) % 8;
    // The bytes before the first mark move up to cover it. None move without a mark.
    const uint64_t moved = (marks ^ (marks - 1)) & -static_cast<uint64_t>(has_mark);
    word = (word & ~moved) | ((word << 8 | '0') & moved);
    valid = AreDigits(word);
    digits = DigitsValue(word);
  }

  bool valid;
  bool has_mark;
  size_t decimals;
  int64_t digits;
};

inline constexpr std::array<double, 2> kSigns = {1, -1};

// Reads a whole number of up to eight digits, with or without a minus. False for all else.
inline bool ParseShortInteger(absl::string_view text, double& value) {
  const size_t negative = !text.empty() && text.front() == '-' ? 1 : 0;
  const size_t size = text.size() - negative;
  if (size == 0 || size > 8) return false;
  const uint64_t word = LoadWithZeros(text.data() + negative, size);
  if (!AreDigits(word)) return false;
  value = static_cast<double>(DigitsValue(word)) * kSigns[negative];
  return true;
}

// Reads a plain decimal, such as -12.5, of up to 16 bytes after its sign. False for all else.
// The digits and the power of ten are exact doubles, so their quotient is correctly rounded.
inline bool ParseShortDecimal(absl::string_view text, char mark, double& value) {
  static constexpr std::array<double, 16> kPowers = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                     1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  if (text.empty() || text.back() == mark) return false;
  const size_t negative = text.front() == '-' ? 1 : 0;
  const size_t size = text.size() - negative;
  if (size == 0 || size > 16) return false;
  DecimalWord number(LoadWithZeros(text.data() + negative, size > 8 ? size - 8 : size), mark);
  if (size > 8) {
    const DecimalWord end(LoadWord<uint64_t>(text.data() + text.size() - 8), mark);
    if (!end.valid || (end.has_mark && number.has_mark)) return false;
    number.digits = number.digits * (end.has_mark ? 10'000'000 : 100'000'000) + end.digits;
    number.decimals += end.decimals + (number.has_mark ? 8 : 0);
  }
  if (!number.valid) return false;
  value = static_cast<double>(number.digits) / kPowers[number.decimals] * kSigns[negative];
  return true;
}

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_BYTE_WORDS_H_
