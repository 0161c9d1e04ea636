// Rules about the file rather than the graph.

#include "Lint/Rules.h"

using namespace mg;

const Rule rules::unreadableFile = {
    .name = "unreadable-file",
    .severity = Severity::Error,
    .summary = "The file cannot be read as a model.",
    .why = "It is truncated, damaged or of another kind, so no runtime loads it and no other rule "
           "can run.",
    .example = R"($ head -c 100 model.onnx > cut.onnx
$ mglint cut.onnx)",
    .hint = "export or download the model again",
};
