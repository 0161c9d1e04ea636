// A linter with modelgraph's rules and one more.

#include "modelgraph/Passes/Lint/Linter.h"
#include "modelgraph/Readers/Reader.h"

using namespace mg;

static void checkBatch(const Graph &graph, LintContext &lint) {
  if (graph.kind != Graph::Kind::Entry)
    return;
  for (const Value *input : graph.inputs())
    if (input->rank() > 1 && input->dim(0).isStatic())
      lint.report(*input, "input {} takes only a batch of {}", describe(*input), input->dim(0));
}

static const Rule fixedBatch = {
    .name = "fixed-batch",
    .severity = Severity::Warning,
    .check = checkBatch,
    .hint = "export the model with a dynamic first axis",
};

int main(int argc, char **argv) {
  std::vector<const Rule *> rules = allRules();
  rules.push_back(&fixedBatch);

  bool isClean = true;
  for (StringRef path : ArrayRef(argv + 1, argv + argc)) {
    Expected<std::unique_ptr<Model>> model = readModel(path);
    if (!model) {
      printDiagnostic(llvm::errs(), diagnose(model.takeError(), path));
      isClean = false;
      continue;
    }
    for (const Finding &finding : lintModel(**model, {}, rules)) {
      printDiagnostic(llvm::errs(), finding.diagnostic);
      isClean &= finding.diagnostic.severity == Severity::Note;
    }
  }
  return isClean ? 0 : 1;
}
