// What every FlatBuffer format needs: verification, access to fields that may be absent, and a
// bound on how far shared data may expand.
#pragma once

#include "modelgraph/IR/Model.h"
#include "modelgraph/Support/Bytes.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <flatbuffers/flatbuffers.h>

namespace mg::flat {

/// Whether bytes 4 to 7 are \p identifier.
bool hasIdentifier(Bytes buffer, StringRef identifier);

/// A verifier for the FlatBuffer at the start of \p buffer, which may go on past 2 GiB. The number
/// of tables that it accepts grows with the size, so graphs may be large but work stays linear.
flatbuffers::Verifier makeVerifier(Bytes buffer);

/// The root table. \p what names the content in the error, as in "TFLite model".
template <typename Root> Expected<const Root *> verifyRoot(Bytes buffer, StringRef what) {
  if (!makeVerifier(buffer).VerifyBuffer<Root>(nullptr))
    return malformed("this {} is truncated or damaged: its FlatBuffer does not verify", what);
  return flatbuffers::GetRoot<Root>(buffer.data());
}

/// \p buffer, or a copy in \p model if it is not aligned as a FlatBuffer must be. For nested ones.
Bytes aligned(Model &model, Bytes buffer);

// An absent string or vector reads as an empty one.

inline StringRef text(const flatbuffers::String *string) {
  return string ? StringRef(string->c_str(), string->size()) : StringRef();
}

template <typename T> uint32_t size(const flatbuffers::Vector<T> *vector) {
  return vector ? vector->size() : 0;
}

/// The stored bytes of a vector of scalars.
template <typename T> Bytes bytes(const flatbuffers::Vector<T> *vector) {
  return vector ? Bytes(vector->Data(), vector->size() * sizeof(T)) : Bytes();
}

/// The scalars, strings or tables of a vector, as a range.
template <typename T> auto items(const flatbuffers::Vector<T> *vector) {
  return llvm::map_range(llvm::seq(size(vector)), [vector](uint32_t index) {
    // The verifier lets a vector of 8-byte scalars through with 4-byte alignment.
    if constexpr (std::is_arithmetic_v<T>)
      return loadAt<T>(vector->Data(), index);
    else
      return vector->Get(index);
  });
}

/// The table or string at \p index, or null if there is none.
template <typename T>
const T *at(const flatbuffers::Vector<flatbuffers::Offset<T>> *vector, int64_t index) {
  return index >= 0 && index < size(vector) ? vector->Get(uint32_t(index)) : nullptr;
}

template <typename T> Ints toInts(const flatbuffers::Vector<T> *vector) {
  Ints values;
  values.resize_for_overwrite(size(vector));
  llvm::copy(items(vector), values.begin());
  return values;
}

/// Any number of tables may point to one vector, so a small file can describe a huge model. A
/// reader charges for each element that it copies or walks, which keeps it linear in the file.
class Budget {
public:
  explicit Budget(uint64_t fileSize) : remaining(4 * fileSize + (1 << 20)) {}

  Error charge(uint64_t elements) {
    if (elements > remaining)
      return exhausted();
    remaining -= elements;
    return Error::success();
  }

private:
  static Error exhausted();
  uint64_t remaining;
};

/// A use of a value is an index in the file, but its whole name in text and in ONNX.
inline uint64_t costOfUse(StringRef name) { return name.size() / 64; }

/// A tensor of strings stored as an int32 count, count + 1 int32 offsets from the start, and the
/// text. If \p data is not that, the tensor is Missing and says why.
Expected<const Tensor *> readStringTensor(Model &model, Type type, Bytes data, Budget &budget);

} // namespace mg::flat
