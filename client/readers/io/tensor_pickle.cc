#include "client/readers/io/tensor_pickle.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

// The opcodes, as Python's pickletools names them.
constexpr char kProto = '\x80', kFrame = '\x95', kStop = '.';
constexpr char kBinPut = 'q', kLongBinPut = 'r', kMemoize = '\x94';
constexpr char kGlobal = 'c', kStackGlobal = '\x93', kReduce = 'R', kBinPersId = 'Q';
constexpr char kMark = '(', kTuple = 't', kEmptyTuple = ')', kTuple1 = '\x85';
constexpr char kBinUnicode = 'X', kShortBinUnicode = '\x8c';
constexpr char kBinInt = 'J', kBinInt1 = 'K', kBinInt2 = 'M', kLong1 = '\x8a';
constexpr char kNewTrue = '\x88', kNewFalse = '\x89';

// Takes values off the front of a pickle. After one that is not there, `ok` stays false.
class PickleCursor {
 public:
  explicit PickleCursor(absl::string_view pickle) : rest_(pickle) {}

  bool ok() const { return ok_; }
  bool AtEnd() const { return rest_.empty(); }
  void Require(bool condition) { ok_ = ok_ && condition; }

  bool Accept(char opcode) {
    SkipBookkeeping();
    return Take(opcode);
  }

  void Expect(std::initializer_list<char> opcodes) {
    for (const char opcode : opcodes) Require(Accept(opcode));
  }

  std::string Text() {
    if (Accept(kShortBinUnicode)) return std::string(Bytes(Unsigned(1)));
    Expect({kBinUnicode});
    return std::string(Bytes(Unsigned(4)));
  }

  // As module.name.
  std::string Global() {
    const bool as_lines = Accept(kGlobal);
    const std::string module = as_lines ? Line() : Text();
    const std::string name = as_lines ? Line() : Text();
    if (!as_lines) Expect({kStackGlobal});
    return module + "." + name;
  }

  // Not negative.
  uint64_t Number() {
    if (Accept(kBinInt1)) return Unsigned(1);
    if (Accept(kBinInt2)) return Unsigned(2);
    size_t bytes = 4;
    if (Accept(kLong1)) {
      bytes = Unsigned(1);
    } else {
      Expect({kBinInt});
    }
    Require(bytes >= 1 && bytes <= sizeof(uint64_t));
    const uint64_t number = ok_ ? Unsigned(bytes) : 0;
    Require(ok_ && number >> (8 * bytes - 1) == 0);
    return number;
  }

  std::vector<uint64_t> Numbers() {
    std::vector<uint64_t> numbers;
    if (Accept(kEmptyTuple)) return numbers;
    // Up to three values have an opcode of their own, and no mark.
    const bool marked = Accept(kMark);
    do {
      numbers.push_back(Number());
      Require(marked || numbers.size() <= 3);
    } while (ok_ && !Accept(marked ? kTuple : static_cast<char>(kTuple1 + numbers.size() - 1)));
    return numbers;
  }

 private:
  bool Take(char opcode) { return ok_ && absl::ConsumePrefix(&rest_, {&opcode, 1}); }

  void SkipBookkeeping() {
    while (true) {
      if (Take(kProto) || Take(kBinPut)) {
        Bytes(1);
      } else if (Take(kLongBinPut)) {
        Bytes(4);
      } else if (Take(kFrame)) {
        Bytes(8);
      } else if (!Take(kMemoize)) {
        return;
      }
    }
  }

  absl::string_view Bytes(size_t count) {
    Require(count <= rest_.size());
    const absl::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  uint64_t Unsigned(size_t count) {
    uint64_t number = 0;
    std::ranges::copy(Bytes(count), reinterpret_cast<char*>(&number));
    return number;
  }

  std::string Line() {
    std::string line(Bytes(rest_.find('\n')));
    Bytes(1);
    return line;
  }

  absl::string_view rest_;
  bool ok_ = true;
};

}  // namespace

absl::Status NotAPlainTensor() {
  return Invalid("it is not one plain tensor from PyTorch 1.6 or later. Any other pickle could ",
                 "run code, so it is not read; save the features alone with torch.save(tensor, ",
                 "FILE) or numpy.save");
}

absl::StatusOr<TensorRecord> ParseTensorPickle(absl::string_view pickle) {
  PickleCursor cursor(pickle);
  TensorRecord tensor;
  cursor.Require(cursor.Global() == "torch._utils._rebuild_tensor_v2");
  cursor.Expect({kMark, kMark});
  cursor.Require(cursor.Text() == "storage");
  tensor.storage_type = cursor.Global();
  tensor.storage_key = cursor.Text();
  cursor.Text();  // The device.
  tensor.storage_size = cursor.Number();
  cursor.Expect({kTuple, kBinPersId});
  tensor.offset = cursor.Number();
  tensor.sizes = cursor.Numbers();
  tensor.strides = cursor.Numbers();
  cursor.Require(cursor.Accept(kNewFalse) || cursor.Accept(kNewTrue));  // requires_grad
  cursor.Require(cursor.Global() == "collections.OrderedDict");         // No hooks.
  cursor.Expect({kEmptyTuple, kReduce, kTuple, kReduce, kStop});
  cursor.Require(cursor.AtEnd() && tensor.sizes.size() == tensor.strides.size());
  if (!cursor.ok()) return NotAPlainTensor();
  return tensor;
}

}  // namespace milserve::client
