#include "Common/Tool.h"
#include "Summary.h"

using namespace mg;
namespace cl = llvm::cl;

static constexpr StringLiteral overview =
    R"(Describe a model: its interface, operators, size, compute and delegate coverage.

EXAMPLES:
  mginfo model.pte
  mginfo --output-format json model.onnx
  mginfo --dot model.tflite | dot -Tsvg > model.svg
)";

namespace {
enum class OutputFormat : uint8_t { Table, Json };
} // namespace

static cl::opt<std::string> inputPath(cl::Positional, cl::Required, cl::desc("<model>"),
                                      cl::cat(tool::options()));
static cl::opt<OutputFormat>
    outputFormat("output-format", cl::desc("How to print the summary"), cl::cat(tool::options()),
                 cl::values(clEnumValN(OutputFormat::Table, "table", "For people (the default)"),
                            clEnumValN(OutputFormat::Json, "json", "One object")));
static cl::opt<bool>
    dot("dot",
        cl::desc("Draw the graph for Graphviz, with delegates as clusters and findings marked"),
        cl::cat(tool::options()));

int main(int argc, char **argv) {
  tool::parseCommandLine(argc, argv, overview);
  Expected<std::unique_ptr<Model>> model = readModel(inputPath, tool::readOptions());
  if (!model)
    tool::exit(tool::fail(model.takeError(), inputPath));
  if (dot)
    tool::printDot(**model, llvm::outs());
  else if (outputFormat == OutputFormat::Json)
    tool::printJson(tool::Summary(**model), llvm::outs());
  else
    tool::printTable(tool::Summary(**model), llvm::outs());
  tool::exit(tool::Success);
}
