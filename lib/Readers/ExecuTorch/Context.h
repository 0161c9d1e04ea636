// What the readers of a program's methods and delegates share.
#pragma once

#include "FlatBuffer/FlatBuffer.h"

#include "modelgraph/Readers/Reader.h"

#include "llvm/ADT/StringMap.h"

namespace mg::executorch {

/// Remembers the first error, so that a reader runs in straight lines over harmless stand-ins.
class Status {
public:
  explicit Status(flat::Budget &budget) : budget(budget) {}

  template <typename... Args> void fail(Pattern<const Args &...> pattern, const Args &...args) {
    check(malformed(pattern, args...));
  }
  void check(Error error);
  template <typename T> T check(Expected<T> value) {
    check(value.takeError());
    return failed() ? T() : std::move(*value);
  }
  /// False once anything has failed.
  bool charge(uint64_t elements);
  /// The numbers in \p vector, or none once anything has failed.
  template <typename T> Ints ints(const flatbuffers::Vector<T> *vector) {
    return charge(flat::size(vector)) ? flat::toInts(vector) : Ints();
  }
  /// The same, limited to the rank that a tensor may have.
  template <typename T> Ints sizes(const flatbuffers::Vector<T> *vector) {
    return checkSizes(ints(vector));
  }
  StringRef text(const flatbuffers::String *string) {
    return charge(flat::text(string).size() / 8) ? flat::text(string) : StringRef();
  }

  bool failed() const { return first.has_value(); }
  Error take();

  flat::Budget &budget;

private:
  Ints checkSizes(Ints sizes);
  std::optional<ModelError> first;
};

/// An entry of a program's named data or of a .ptd file.
struct Blob {
  StringRef key;
  Bytes bytes;
  /// Unknown unless the file says what tensor the bytes are.
  Type type;
  Ints dimOrder;
};

Expected<std::vector<Blob>> readDataFile(Bytes file, Model &model);

/// One key space over a program's own named data, the files that the user named, and the .ptd
/// files beside the program, in that order. Files are opened only when a key is not found before.
class NamedData {
public:
  NamedData(Model &model, StringRef programPath) : model(model), programPath(programPath) {}

  void addOwn(StringRef key, Bytes bytes) { named.try_emplace(key, Blob{key, bytes, {}, {}}); }
  Error addFile(StringRef path);
  /// The error says why there is no data. A \p wanted type rules out tensors of other types.
  Expected<Bytes> find(StringRef key, Type wanted = {});

private:
  void openNeighbours();

  Model &model;
  StringRef programPath;
  llvm::StringMap<Blob> named;
  /// Other programs' files may lie there too, so a key can have several candidates.
  std::optional<llvm::StringMap<SmallVector<std::pair<StringRef, Blob>, 1>>> neighbours;
  std::string unreadable;
};

/// For one of PyTorch's type numbers.
ElementType toElementType(int64_t scalarType);
bool isContiguous(ArrayRef<int64_t> dimOrder);

/// A constant that starts at the front of \p bytes, stored with its axes in \p dimOrder. If there
/// are no bytes, the tensor is Missing and says why.
const Tensor *makeTensor(Model &model, Type type, Expected<Bytes> bytes,
                         ArrayRef<int64_t> dimOrder = {});

/// The type of a tensor whose \p sizes are upper bounds. PyTorch never lets an extent of 1 vary.
Type boundedType(Model &model, ElementType element, ArrayRef<int64_t> sizes);

void addNote(Model &model, StringRef note);

} // namespace mg::executorch
