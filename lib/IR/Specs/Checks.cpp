#include "modelgraph/IR/Specs/Checks.h"

using namespace mg;

void mg::checkShape(OnnxBuilder &b, const Value *value, StringRef role, ArrayRef<Dim> dims) {
  if (value && shapesConflict(value->type(), b.model().tensorType(value->element(), dims)))
    b.fail(Fault::Shape, "{} must have shape {}, not {}", role, dims, value->type());
}

static Value *reshapeSingle(OnnxBuilder &b, Value *value, StringRef role, ArrayRef<int64_t> shape) {
  if (value && provablyDiffer(value->type().numElements(), 1))
    b.fail(Fault::Shape, "{} must have one element, but is {}", role, value->type());
  return value ? b.reshape(value, shape) : nullptr;
}

Value *mg::oneElement(OnnxBuilder &b, Value *value, StringRef role) {
  return reshapeSingle(b, value, role, {1});
}

Value *mg::oneScalar(OnnxBuilder &b, Value *value, StringRef role) {
  return reshapeSingle(b, value, role, {});
}

Value *mg::assumeShape(OnnxBuilder &b, Value *result, ArrayRef<Dim> dims) {
  if (result->definingNode())
    result->setType(b.model().tensorType(result->element(), dims));
  return result;
}
