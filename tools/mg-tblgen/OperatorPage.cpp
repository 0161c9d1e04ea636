#include "OperatorPage.h"

#include "modelgraph/Support/Format.h"

using namespace mg;

static bool isChecked(const OpSchema &op) { return !op.decoder.empty() || !op.sameAs.empty(); }
static bool isConverted(const OpSchema &op) { return isChecked(op) && op.unsupported.empty(); }

void mg::writeOperatorPage(ArrayRef<Dialect> dialects, raw_ostream &out) {
  out << R"(# Operators

Every operator here is read and checked against its schema. One that is converted may still be refused
for a particular attribute, or for an operand that ONNX needs as a constant; the error then says which.
ONNX's own operators are on [its page](formats/onnx.md).

`make docs` generates this page from `metadata/`.
)";
  for (const Dialect &dialect : dialects) {
    if (llvm::none_of(dialect.operators,
                      [](const OpSchema &op) { return isChecked(op) || !op.unsupported.empty(); }))
      continue;
    out << format("\n## {}\n\n{} of {} are shape-checked, and {} converted.", dialect.name,
                  llvm::count_if(dialect.operators, isChecked), dialect.operators.size(),
                  llvm::count_if(dialect.operators, isConverted));
    if (!dialect.extends.empty())
      out << format(" It also has the operators of {}.", dialect.extends);
    out << "\n\n| Operator | Read | Shape-checked | Converted |\n|---|---|---|---|\n";
    for (const OpSchema &op : dialect.operators)
      out << format("| `{}` | yes | {} | {} |\n", op.name, isChecked(op) ? "yes" : "no",
                    isConverted(op) ? "yes"
                                    : format("no: {}", op.unsupported.empty() ? "it has no lowering"
                                                                              : op.unsupported));
  }
}
