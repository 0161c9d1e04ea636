// The three kinds of ExecuTorch file: programs, bundles and data.

#include "ExecuTorch/Program.h"

#include "modelgraph/Readers/Reader.h"

#include "executorch/bundle_generated.h"

using namespace mg;
using namespace mg::executorch;

Expected<Bytes> Program::segment(uint64_t index) const {
  if (index >= segments.size())
    return malformed("segment {} does not exist", index);
  return segments[index];
}

static Error locateSegments(Bytes file, Program &program) {
  constexpr size_t segmentBaseAt = 24;
  bool hasHeader = file.size() >= segmentBaseAt + 8 && asText(file.slice(8, 4)) == "eh00";
  uint64_t base = hasHeader ? loadAt<uint64_t>(&file[segmentBaseAt]) : 0;
  for (const pte::DataSegment *segment : flat::items(program.root.segments())) {
    size_t index = program.segments.size();
    Bytes &bytes = program.segments.emplace_back();
    if (segment->size() == 0)
      continue;
    if (base == 0)
      return malformed("segment {} has data, but no header says where segments start", index);
    Expected<Bytes> found =
        slice(file, llvm::SaturatingAdd(base, segment->offset()), segment->size());
    if (!found)
      return addContext(found.takeError(), "the program is truncated: segment {}", index);
    bytes = *found;
  }
  return Error::success();
}

/// `forward` if there is one, and otherwise the first method that is more than a constant.
static void putMainMethodFirst(Model &model) {
  auto priority = [](const Graph *graph) {
    bool isMethod = graph->kind == Graph::Kind::Entry;
    return std::tuple(isMethod, graph->name == "forward", graph->numNodes() != 0);
  };
  std::vector<Graph *> graphs = model.graphs();
  auto main = std::ranges::max_element(graphs, std::less(), priority);
  if (main != graphs.end())
    std::rotate(graphs.begin(), main, std::next(main));
  model.setGraphs(std::move(graphs));
}

static Error readProgram(Bytes file, StringRef path, const ReadOptions &options, Model &model) {
  Expected<const pte::Program *> root = flat::verifyRoot<pte::Program>(file, "ExecuTorch program");
  if (!root)
    return root.takeError();
  Program program(model, **root, path, file.size());
  model.meta = model.with(model.meta, "version", program.root.version());
  Status status(program.budget);
  status.check(locateSegments(file, program));
  for (const pte::NamedData *entry : flat::items(program.root.named_data()))
    program.namedData.addOwn(status.text(entry->key()),
                             status.check(program.segment(entry->segment_index())));
  for (const std::string &dataFile : options.dataFiles)
    status.check(program.namedData.addFile(dataFile));
  if (status.failed())
    return status.takeError();

  for (const pte::ExecutionPlan *plan : flat::items(program.root.execution_plan()))
    if (Error error = readMethod(program, *plan))
      return addContext(std::move(error), "method '{}'", flat::text(plan->name()));
  putMainMethodFirst(model);
  return Error::success();
}

static Error readBundle(const MappedFile &file, const ReadOptions &options, Model &model) {
  auto bundle = flat::verifyRoot<bpte::BundledProgram>(file.bytes(), "bundled ExecuTorch program");
  if (!bundle)
    return bundle.takeError();
  uint64_t cases = 0;
  for (const bpte::BundledMethodTestSuite *suite : flat::items((*bundle)->method_test_suites()))
    cases += flat::size(suite->test_cases());
  model.meta = model.with(model.meta, "bundled_test_cases", cases);
  Bytes program = flat::aligned(model, flat::bytes((*bundle)->program()));
  if (!flat::hasIdentifier(program, "ET12"))
    return malformed("this bundle holds no ExecuTorch program");
  return readProgram(program, file.path(), options, model);
}

/// A data file on its own is a graph that returns its entries.
static Error readData(const MappedFile &file, Model &model) {
  Expected<std::vector<Blob>> blobs = readDataFile(file.bytes(), model);
  if (!blobs)
    return blobs.takeError();
  Graph &graph = model.createGraph("data", Graph::Kind::Entry);
  Values entries;
  for (const Blob &blob : *blobs) {
    Type type = blob.type.isUnknown()
                    ? model.staticType(ElementType::U8, int64_t(blob.bytes.size()))
                    : blob.type;
    entries.push_back(graph.addConstant(graph.createValue(blob.key),
                                        makeTensor(model, type, blob.bytes, blob.dimOrder)));
  }
  graph.setOutputs(entries);
  return Error::success();
}

static bool matches(const MappedFile &file) {
  return llvm::any_of(std::array{"ET12", "BP08", "FT01"}, [&](StringRef identifier) {
    return flat::hasIdentifier(file.bytes(), identifier);
  });
}

static Error read(const MappedFile &file, const ReadOptions &options, Model &model) {
  model.format = "executorch";
  if (flat::hasIdentifier(file.bytes(), "FT01"))
    return readData(file, model);
  if (flat::hasIdentifier(file.bytes(), "BP08"))
    return readBundle(file, options, model);
  return readProgram(file.bytes(), file.path(), options, model);
}

namespace mg::formats {
extern const FileFormat execuTorch = {matches, read};
} // namespace mg::formats
