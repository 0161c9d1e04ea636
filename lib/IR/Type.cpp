#include "modelgraph/IR/Type.h"

#include "modelgraph/IR/Tensor.h"

using namespace mg;

bool Quantization::isPerTensor() const { return scale->numElements() == 1 && blockSize == 0; }

bool Type::isStatic() const {
  return hasRank() && llvm::all_of(dims(), [](Dim dim) { return dim.isStatic(); });
}

bool mg::operator==(const Type &a, const Type &b) {
  if (a.kind() != b.kind() || a.element() != b.element() || a.rank() != b.rank() ||
      a.dims() != b.dims())
    return false;
  return a.detail == b.detail ||
         (a.quantization() == b.quantization() && a.opaqueName() == b.opaqueName() &&
          a.contained() == b.contained());
}

bool mg::elementsConflict(Type a, Type b) {
  if (a.isUnknown() || b.isUnknown())
    return false;
  if (a.kind() != b.kind() && !(a.isTensor() && b.isTensor()))
    return true;
  if (a.element() != b.element() && a.element() != ElementType::Unknown &&
      b.element() != ElementType::Unknown)
    return true;
  return elementsConflict(a.contained(), b.contained());
}

bool mg::shapesConflict(Type a, Type b) {
  if (a.isUnknown() || b.isUnknown())
    return false;
  if (!a.hasRank() || !b.hasRank())
    return shapesConflict(a.contained(), b.contained());
  return !std::equal(a.dims().begin(), a.dims().end(), b.dims().begin(), b.dims().end(),
                     [](Dim x, Dim y) { return !provablyDiffer(x, y); });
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
