// Rules about the file rather than the graph.

#include "Lint/Analyses.h"
#include "Lint/Rules.h"

using namespace mg;
using namespace mg::lint;

const Rule rules::unreadableFile = {
    .name = "unreadable-file",
    .severity = Severity::Error,
    .summary = "The file cannot be read as a model.",
    .why = "It is truncated, damaged or of another kind, so no runtime loads it and no other rule "
           "can run. `--select` does not turn this rule off.",
    .example = R"(
$ head -c 100 model.onnx > cut.onnx
$ mglint cut.onnx)",
    .hint = "export or download the model again",
};

const Rule rules::lfsPointer = {
    .name = "lfs-pointer",
    .severity = Severity::Error,
    .summary = "The file is a Git LFS pointer, not the model.",
    .why = "Passing it would check nothing. `--select` does not turn this rule off.",
    .example = R"(
$ GIT_LFS_SKIP_SMUDGE=1 git clone $URL models
$ mglint models)",
    .hint = "run git lfs pull, or set allow-lfs-pointers in .mglint.yaml to skip such files",
};

static void checkReaderNotes(const Model &model, LintContext &lint) {
  for (const Attribute &note : model.meta.get("notes").list())
    lint.report({}, "{}", note.text());
}

const Rule rules::readerNote = {
    .name = "reader-note",
    .severity = Severity::Note,
    .check = checkReaderNotes,
    .summary = "The reader had to assume or leave out something.",
    .why = "The other findings rest on it. A bare ONNX graph, for one, states no opset.",
    .example = R"(
model onnx opset("" = 17) meta {notes = ["assumed opset 17"]} {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Relu(%x) : f32[4]
  }
})",
    .hint = "check that this holds for the model",
};
