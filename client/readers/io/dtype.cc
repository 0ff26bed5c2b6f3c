#include "client/readers/io/dtype.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace milserve::client {
namespace {

template <typename T, typename To>
void Convert(const char* from, size_t count, To* to) {
  for (size_t i = 0; i < count; ++i) {
    T value;
    std::memcpy(&value, from + i * sizeof(T), sizeof(T));
    to[i] = static_cast<To>(value);
  }
}

constexpr std::array<Dtype, 12> kDtypes = {{{"f2", 2, nullptr},
                                            {"f4", 4, nullptr},
                                            {"f8", 8, Convert<double>, Convert<double>},
                                            {"b1", 1, Convert<uint8_t>},
                                            {"u1", 1, Convert<uint8_t>},
                                            {"u2", 2, Convert<uint16_t>},
                                            {"u4", 4, Convert<uint32_t>, Convert<uint32_t>},
                                            {"u8", 8, Convert<uint64_t>, Convert<uint64_t>},
                                            {"i1", 1, Convert<int8_t>},
                                            {"i2", 2, Convert<int16_t>},
                                            {"i4", 4, Convert<int32_t>, Convert<int32_t>},
                                            {"i8", 8, Convert<int64_t>, Convert<int64_t>}}};

}  // namespace

BagView Dtype::View(std::span<const char> raw, size_t features, std::vector<float>& scratch) const {
  const size_t count = raw.size() / bytes;
  if (convert == nullptr) return {raw.data(), count / features, features, type()};
  scratch.resize(count);
  convert(raw.data(), count, scratch.data());
  return {scratch.data(), count / features, features, type()};
}

std::vector<double> Dtype::Widened(std::span<const char> raw) const {
  std::vector<double> values(raw.size() / bytes);
  widen(raw.data(), values.size(), values.data());
  return values;
}

const Dtype* FindDtype(absl::string_view code) {
  const auto found = std::ranges::find(kDtypes, code, &Dtype::code);
  return found != kDtypes.end() ? &*found : nullptr;
}

}  // namespace milserve::client
