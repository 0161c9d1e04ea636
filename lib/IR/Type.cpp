#include "modelgraph/IR/Type.h"

#include "modelgraph/IR/Tensor.h"

using namespace mg;

bool Quantization::isPerTensor() const { return scale->numElements() == 1 && blockSize == 0; }

bool Type::isStatic() const {
  return hasRank() && llvm::all_of(dims(), [](Dim dim) { return dim.isStatic(); });
}

bool Type::operator==(const Type &other) const {
  if (kind() != other.kind() || element() != other.element() || rank() != other.rank() ||
      (dimData != other.dimData && dims() != other.dims()))
    return false;
  return detail == other.detail ||
         (quantization() == other.quantization() && opaqueName() == other.opaqueName() &&
          contained() == other.contained());
}

bool mg::elementsConflict(const Type &a, const Type &b) {
  if (a.isUnknown() || b.isUnknown())
    return false;
  if (a.kind() != b.kind() && !(a.isTensor() && b.isTensor()))
    return true;
  if (a.element() != b.element() && a.element() != ElementType::Unknown &&
      b.element() != ElementType::Unknown)
    return true;
  return !a.isTensor() && elementsConflict(a.contained(), b.contained());
}

bool mg::shapesConflict(const Type &a, const Type &b) {
  if (a.isUnknown() || b.isUnknown())
    return false;
  if (!a.hasRank() || !b.hasRank())
    return shapesConflict(a.contained(), b.contained());
  return !std::equal(a.dims().begin(), a.dims().end(), b.dims().begin(), b.dims().end(),
                     [](Dim x, Dim y) { return x == y || !provablyDiffer(x, y); });
}

std::string mg::toString(Type type) {
  switch (type.kind()) {
  case Type::Kind::Unknown:
    break;
  case Type::Kind::Tensor:
    return format("{}{}", type.element(), type.hasRank() ? toString(type.dims()) : "[*]");
  case Type::Kind::SparseTensor:
    return format("sparse<{}>", type.withElement(type.element()));
  case Type::Kind::Sequence:
    return format("seq<{}>", type.contained());
  case Type::Kind::Optional:
    return format("optional<{}>", type.contained());
  case Type::Kind::Map:
    return format("map<{}, {}>", type.element(), type.contained());
  case Type::Kind::Opaque:
    return format("opaque<\"{}\">", type.opaqueName());
  }
  return "?";
}
