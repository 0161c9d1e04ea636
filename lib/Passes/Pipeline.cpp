#include "modelgraph/Passes/Pipeline.h"

#include "modelgraph/IR/Verifier.h"
#include "modelgraph/Passes/InferTypes.h"

using namespace mg;

static bool isUnsupported(const Problem &problem) { return problem.fault == Fault::Unsupported; }

static constexpr Pass passes[] = {
    {"verify", "Check structure, schemas and payloads", false,
     [](Model &model, const PassOptions &) { return verify(model); }},
    {"infer-types", "Infer every value's type and shape", false,
     [](Model &model, const PassOptions &) {
       Problems problems = inferTypes(model);
       std::erase_if(problems, isUnsupported);
       return problems;
     }},
    {"lower-to-onnx", "Replace native operators by ONNX ones", true,
     [](Model &model, const PassOptions &options) {
       return model.isOnnx() ? Problems() : lowerToOnnx(model, options.lowering);
     }},
};

ArrayRef<Pass> mg::allPasses() { return passes; }

Problems mg::runPasses(Model &model, ArrayRef<const Pass *> selected, const PassOptions &options) {
  Problems problems;
  bool isVerified = false;
  for (const Pass *pass : selected) {
    if (pass->isTransform && !std::exchange(isVerified, true)) {
      // Lowering lists an unknown operator among the others that it cannot convert.
      llvm::append_range(problems, verify(model));
      std::erase_if(problems,
                    [](const Problem &found) { return found.fault == Fault::UnknownOperator; });
    }
    if (pass->isTransform && llvm::any_of(problems, stopsConversion))
      break;
    llvm::append_range(problems, pass->run(model, options));
  }
  return problems;
}
