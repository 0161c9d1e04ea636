#include "Common/ConvertOptions.h"

#include "Common/Tool.h"

#include "modelgraph/Support/Limits.h"

#include "llvm/ADT/StringExtras.h"

using namespace mg;
namespace cl = llvm::cl;

static constexpr StringLiteral defaultCustomDomain = "modelgraph.custom";

static cl::opt<int> opset("opset", cl::value_desc("number"), cl::cat(tool::options()),
                          cl::desc("The ONNX operator set to write (default: 21, or the input's)"));
static cl::opt<std::string> signature("signature", cl::value_desc("name"), cl::cat(tool::options()),
                                      cl::desc("The signature to convert (default: the first)"));
static cl::opt<std::string> method("method", cl::value_desc("name"), cl::cat(tool::options()),
                                   cl::desc("The same as --signature, in ExecuTorch's words"));
static cl::list<std::string> inputs("inputs", cl::CommaSeparated, cl::value_desc("name,..."),
                                    cl::cat(tool::options()),
                                    cl::desc("Start the model at these values"));
static cl::list<std::string> outputs("outputs", cl::CommaSeparated, cl::value_desc("name,..."),
                                     cl::cat(tool::options()),
                                     cl::desc("End the model at these values"));
static cl::list<std::string>
    inputShapes("input-shape", cl::value_desc("name=shape"), cl::cat(tool::options()),
                cl::desc("Set an input's shape, as in x=1x224x224x3 or x=batch,224,224,3"));
static cl::list<std::string>
    channelsFirst("channels-first", cl::CommaSeparated, cl::value_desc("name,..."),
                  cl::cat(tool::options()),
                  cl::desc("Turn these inputs and outputs from NHWC to NCHW"));
static cl::opt<bool> dequantize("dequantize", cl::cat(tool::options()),
                                cl::desc("Make a float model of a quantised one"));
static cl::opt<bool> exposeState("expose-state", cl::cat(tool::options()),
                                 cl::desc("Make each state an extra input and output"));
static cl::opt<std::string> customDomain(
    "keep-custom-ops", cl::ValueOptional, cl::value_desc("domain"), cl::cat(tool::options()),
    cl::desc("Pass unknown operators through, in this domain (default: modelgraph.custom)"));
static cl::opt<bool> optimize("optimize", cl::cat(tool::options()),
                              cl::desc("Clean up an ONNX input too, as other formats always are"));

static Expected<InputShape> parseInputShape(StringRef text) {
  auto [name, shape] = text.rsplit('=');
  if (name.empty() || !text.contains('='))
    return invalid("--input-shape takes NAME=SHAPE, as in x=1x224x224x3, not '{}'", text);
  InputShape parsed{name.str(), {}};
  if (shape.empty())
    return parsed;
  // Commas leave room for names with an x in them.
  for (StringRef dim : llvm::split(shape, shape.contains(',') ? ',' : 'x')) {
    dim = dim.trim();
    int64_t extent = 0;
    bool isName = !dim.empty() && (llvm::isAlpha(dim.front()) || dim.front() == '_');
    if (!isName && dim != "?" && (dim.getAsInteger(10, extent) || extent < -1))
      return invalid("in --input-shape {}, '{}' is not a size, a name or '?'", text, dim);
    parsed.dims.push_back(extent == -1 ? "?" : dim.str());
  }
  if (parsed.dims.size() > limits::rank)
    return invalid("--input-shape takes at most {} dimensions", limits::rank);
  return parsed;
}

Expected<PassOptions> tool::passOptions() {
  PassOptions options{.inputs = inputs,
                      .outputs = outputs,
                      .channelsFirst = channelsFirst,
                      .dequantize = dequantize,
                      .optimize = optimize};
  if (!signature.empty() && !method.empty())
    return invalid("--signature and --method mean the same; give only one");
  options.lowering.entry = signature.empty() ? method.getValue() : signature.getValue();
  options.lowering.exposeState = exposeState;

  if (customDomain.getNumOccurrences() != 0) {
    options.lowering.customOpDomain =
        customDomain.empty() ? defaultCustomDomain.str() : customDomain.getValue();
    if (customDomain == onnxDialect || StringRef(customDomain).starts_with("ai.onnx"))
      return invalid("--keep-custom-ops needs a domain of your own, not ONNX's '{}'",
                     customDomain.getValue());
  }
  if (opset.getNumOccurrences() != 0) {
    auto [least, greatest] = opsetRange();
    if (opset < least || opset > greatest)
      return invalid("--opset takes {} to {}, not {}", least, greatest, opset.getValue());
    options.opset = opset;
  }
  for (StringRef text : inputShapes) {
    Expected<InputShape> shape = parseInputShape(text);
    if (!shape)
      return shape.takeError();
    for (const InputShape &earlier : options.inputShapes)
      if (earlier.input == shape->input)
        return invalid("--input-shape names '{}' twice", earlier.input);
    options.inputShapes.push_back(std::move(*shape));
  }
  return options;
}
