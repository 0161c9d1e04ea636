#include "modelgraph/Passes/Pipeline.h"

#include "Transforms/Transforms.h"

#include "modelgraph/IR/Target.h"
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

std::pair<int64_t, int64_t> mg::opsetRange() {
  return {13, *Target::oldest().highestOpset(onnxDialect)};
}

Problems mg::convertToOnnx(Model &model, const PassOptions &options) {
  Problems problems = runPasses(model, &passes[2], options);
  if (model.meta.get("source_format"))
    for (auto *pass :
         {deduplicate, foldConstants, simplify, legalizeTypes, foldConstants, deduplicate})
      if (llvm::none_of(problems, stopsConversion))
        llvm::append_range(problems, pass(model));
  if (llvm::none_of(problems, stopsConversion))
    llvm::append_range(problems, checkWritable(model));
  return problems;
}
