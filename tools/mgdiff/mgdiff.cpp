#include "Common/Tool.h"

#include "modelgraph/Passes/Diff.h"
#include "modelgraph/Support/Text.h"

using namespace mg;
namespace cl = llvm::cl;

static constexpr StringLiteral overview = R"(Show what changed between two models.

Renaming inner values and reordering nodes are no change. As with diff, the exit status is
0 if the models are the same, 1 if they differ and 2 if one cannot be read.

EXAMPLES:
  mgdiff old.onnx new.onnx
  git show HEAD:model.tflite | mgdiff - model.tflite
)";

static cl::opt<std::string> beforePath(cl::Positional, cl::Required, cl::desc("<before>"),
                                       cl::cat(tool::options()));
static cl::opt<std::string> afterPath(cl::Positional, cl::Required, cl::desc("<after>"),
                                      cl::cat(tool::options()));
static cl::opt<bool> brief("brief", cl::desc("Print only the number of changes of each kind"),
                           cl::cat(tool::options()));

static void print(ArrayRef<Difference> differences, raw_ostream &out) {
  static constexpr StringLiteral topics[] = {"model", "interface", "operators", "attributes",
                                             "weights"};
  static constexpr raw_ostream::Colors colors[] = {raw_ostream::RED, raw_ostream::GREEN,
                                                   raw_ostream::YELLOW};
  while (!differences.empty()) {
    Difference::Topic topic = differences.front().topic;
    ArrayRef<Difference> group =
        differences.take_while([&](const Difference &next) { return next.topic == topic; });
    differences = differences.drop_front(group.size());
    out << format("{}: {}\n", topics[unsigned(topic)], plural(group.size(), "change"));
    for (const Difference &difference : group.take_front(brief ? 0 : group.size())) {
      out.changeColor(colors[unsigned(difference.kind)])
          << "  " << "-+~"[unsigned(difference.kind)] << ' ';
      writeEscaped(out.resetColor(), difference.message);
      out << '\n';
    }
  }
}

/// Weights that cannot be read could hide any change.
static Expected<std::unique_ptr<Model>> readWhole(StringRef path) {
  Expected<std::unique_ptr<Model>> model = readModel(path, tool::readOptions());
  if (!model)
    return model;
  for (const Graph *graph : (*model)->graphs())
    for (const Value *value : llvm::concat<Value *const>(graph->inputs(), graph->declarations()))
      if (value->tensor() && value->tensor()->storage() == Tensor::Storage::Missing) {
        tool::printDiagnostics(
            {{path.str(), Severity::Warning, "",
              format("some weights are not compared: {}", value->tensor()->missingReason())}});
        return model;
      }
  return model;
}

int main(int argc, char **argv) {
  tool::parseCommandLine(argc, argv, overview);
  std::vector<std::unique_ptr<Model>> models;
  for (const std::string &path : {beforePath.getValue(), afterPath.getValue()}) {
    Expected<std::unique_ptr<Model>> model = readWhole(path);
    if (!model) {
      tool::fail(model.takeError(), path);
      tool::exit(tool::BadUsage);
    }
    models.push_back(std::move(*model));
  }
  std::vector<Difference> differences = diffModels(*models[0], *models[1]);
  print(differences, tool::withColors(llvm::outs()));
  tool::exit(differences.empty() ? tool::Success : tool::Failure);
}
