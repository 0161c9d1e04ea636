#include "Summary.h"

#include "modelgraph/Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Unicode.h"

using namespace mg;

namespace {

/// Rows of cells, printed in columns.
class Table {
public:
  /// \p alignment has an l or an r for each column.
  explicit Table(StringRef alignment) : alignment(alignment), widths(alignment.size()) {}

  void add(ArrayRef<std::string> cells) {
    std::vector<std::string> &row = rows.emplace_back();
    for (auto [width, cell] : llvm::zip(widths, cells)) {
      row.push_back(escaped(cell));
      width = std::max(width, widthOf(row.back()));
    }
  }

  void print(raw_ostream &out, StringRef title) const {
    writeEscaped(out, title);
    out << '\n';
    for (const std::vector<std::string> &row : rows) {
      std::string line;
      for (auto [cell, width, side] : llvm::zip(row, widths, alignment)) {
        std::string padding(width - widthOf(cell), ' ');
        line += "  " + (side == 'r' ? padding + cell : cell + padding);
      }
      out << StringRef(line).rtrim() << '\n';
    }
  }

private:
  static size_t widthOf(StringRef text) {
    return std::max(llvm::sys::unicode::columnWidthUTF8(text), 0);
  }

  StringRef alignment;
  std::vector<size_t> widths;
  std::vector<std::vector<std::string>> rows;
};

} // namespace

static std::string scaled(double amount, double base, ArrayRef<StringRef> units) {
  size_t unit = 0;
  for (; amount >= base && unit + 1 < units.size(); ++unit)
    amount /= base;
  return format("{:.{}f}{}", amount, unit == 0 ? 0 : 1, units[unit]);
}

static std::string count(double amount) {
  return scaled(amount, 1000, {"", " k", " M", " G", " T"});
}
static std::string bytes(uint64_t amount) {
  return scaled(double(amount), 1024, {" B", " KiB", " MiB", " GiB", " TiB"});
}
static std::string percent(std::optional<double> share) {
  return share ? format("{:.1f}%", 100 * *share) : "?";
}

static std::string describeQuantization(Type type) {
  const Quantization *quantization = type.quantization();
  if (!quantization)
    return "";
  auto scale = quantization->scale->toReals(1);
  auto zeroPoint = quantization->zeroPoint ? quantization->zeroPoint->toReals(1) : std::nullopt;
  if (!scale || scale->empty())
    return "quantised per channel";
  return format("scale {:g}, zero point {:g}", scale->front(),
                zeroPoint && !zeroPoint->empty() ? zeroPoint->front() : 0);
}

static void printOverview(const tool::Summary &summary, raw_ostream &out) {
  const Model &model = summary.model;
  Table table("ll");
  Attribute version = model.meta.get(model.isOnnx() ? "ir_version" : "version");
  std::string spelling =
      version.kind() == Attribute::Kind::String ? version.text().str() : toString(version);
  table.add({"format", format("{}{}", model.format, version ? ", version " + spelling : "")});
  if (Attribute producer = model.meta.get("producer"))
    table.add(
        {"producer", format("{} {}", producer.text(), model.meta.get("producer_version").text())});
  std::vector<std::string> opsets;
  for (const Opset &opset : model.opsets)
    opsets.push_back(format("{} {}", dialectOfDomain(opset.domain), opset.version));
  if (!opsets.empty())
    table.add({"opsets", llvm::join(opsets, ", ")});
  table.add({"size", bytes(summary.fileBytes)});
  table.add({"parameters",
             format("{} in {}", count(double(summary.parameters)), bytes(summary.weightBytes))});
  table.add({"operators",
             format("{} in {}", summary.total.operators, plural(model.graphs().size(), "graph"))});
  table.add({"compute", format("{} operations, estimated", count(summary.total.compute))});
  table.print(out, model.path);
}

static void printInterface(const Graph &graph, raw_ostream &out) {
  Table table("llll");
  for (auto [role, ports] : {std::pair("input", graph.inputs()), {"output", graph.outputs()}})
    for (const Value *port : ports)
      if (port)
        table.add(
            {role, port->name.str(), toString(port->type()), describeQuantization(port->type())});
  table.print(out << '\n',
              graph.name.empty() ? "Interface" : format("Interface of '{}'", graph.name));
}

static void printCoverage(const MethodCoverage &method, raw_ostream &out) {
  Table table("lrrrrrr");
  table.add({"backend", "partitions", "operators", "share", "compute", "bytes in", "bytes out"});
  for (const BackendCoverage &backend : method.backends)
    table.add({backend.backend.str(), std::to_string(backend.partitions),
               std::to_string(backend.work.operators), percent(method.operatorShare(backend.work)),
               percent(method.computeShare(backend.work)), bytes(backend.bytesIn),
               bytes(backend.bytesOut)});
  for (const Fallback &fallback : method.fallbacks)
    table.add({"CPU: " + fallback.name, "", std::to_string(fallback.work.operators),
               percent(method.operatorShare(fallback.work)),
               percent(method.computeShare(fallback.work))});
  StringRef name = method.method->name;
  table.print(out << '\n',
              name.empty() ? "Delegate coverage" : format("Delegate coverage of '{}'", name));
}

void tool::printTable(const Summary &summary, raw_ostream &out) {
  printOverview(summary, out);
  for (const Graph *graph : summary.model.graphs())
    if (graph->kind == Graph::Kind::Entry)
      printInterface(*graph, out);

  Table table("lrr");
  table.add({"name", "count", "compute"});
  for (const OperatorCount &op : summary.operators)
    table.add({op.name, std::to_string(op.work.operators),
               percent(op.work.compute / std::max(summary.total.compute, 1.0))});
  table.print(out << '\n', "Operators");
  for (const MethodCoverage &method : summary.coverage)
    printCoverage(method, out);
}
