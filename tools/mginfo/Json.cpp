#include "Summary.h"

#include "modelgraph/Support/Text.h"

#include "llvm/Support/JSON.h"

#include <cmath>

using namespace mg;
namespace json = llvm::json;

static json::Value text(StringRef bytes) { return toUtf8(bytes); }

/// JSON has no infinity.
static json::Value number(std::optional<double> value) {
  return value && std::isfinite(*value) ? json::Value(*value) : nullptr;
}

static json::Value toJson(Attribute attribute) {
  if (attribute.kind() == Attribute::Kind::Int)
    return attribute.integer();
  return attribute ? text(attribute.text()) : nullptr;
}

template <typename Range, typename Function>
static json::Array each(const Range &items, Function convert) {
  json::Array array;
  for (const auto &item : items)
    array.push_back(convert(item));
  return array;
}

static json::Value describePort(const Value *port) {
  if (!port)
    return nullptr;
  Type type = port->type();
  json::Object object{{"name", text(port->name)}, {"type", text(toString(type))}};
  if (type.isTensor())
    object["element"] = toString(type.element());
  if (type.hasRank())
    object["shape"] = each(type.dims(), [](Dim dim) -> json::Value {
      if (dim.isStatic())
        return dim.valueOr(0);
      return dim.isUnknown() ? nullptr : text(toString(dim));
    });
  if (const Quantization *quantization = type.quantization())
    for (auto [key, tensor] :
         {std::pair("scale", quantization->scale), {"zero_point", quantization->zeroPoint}})
      if (auto values = tensor ? tensor->toReals() : SmallVector<double, 4>{0})
        object[key] = each(*values, number);
  return object;
}

static json::Value describeCoverage(const MethodCoverage &method) {
  auto describeWork = [&](const Work &work) {
    return json::Object{{"operators", work.operators},
                        {"operator_share", number(method.operatorShare(work))},
                        {"compute_share", number(method.computeShare(work))}};
  };
  json::Object object = describeWork(method.delegated);
  object["method"] = text(method.method->name);
  object["backends"] = each(method.backends, [&](const BackendCoverage &backend) {
    json::Object entry = describeWork(backend.work);
    entry["name"] = text(backend.backend);
    entry["partitions"] = backend.partitions;
    entry["bytes_in"] = backend.bytesIn;
    entry["bytes_out"] = backend.bytesOut;
    return entry;
  });
  object["fallbacks"] = each(method.fallbacks, [&](const Fallback &fallback) {
    json::Object entry = describeWork(fallback.work);
    entry["name"] = text(fallback.name);
    return entry;
  });
  return object;
}

void tool::printJson(const Summary &summary, raw_ostream &out) {
  const Model &model = summary.model;
  json::Object opsets;
  for (const Opset &opset : model.opsets)
    opsets[toUtf8(dialectOfDomain(opset.domain))] = opset.version;
  auto entries = llvm::make_filter_range(
      model.graphs(), [](const Graph *graph) { return graph->kind == Graph::Kind::Entry; });
  json::Object object{
      {"file", text(model.path)},
      {"format", text(model.format)},
      {"version", toJson(model.meta.get(model.isOnnx() ? "ir_version" : "version"))},
      {"producer", toJson(model.meta.get("producer"))},
      {"producer_version", toJson(model.meta.get("producer_version"))},
      {"opsets", std::move(opsets)},
      {"file_bytes", summary.fileBytes},
      {"weight_bytes", summary.weightBytes},
      {"parameters", summary.parameters},
      {"compute", number(summary.total.compute)},
      {"interfaces", each(entries,
                          [](const Graph *graph) {
                            return json::Object{{"name", text(graph->name)},
                                                {"inputs", each(graph->inputs(), describePort)},
                                                {"outputs", each(graph->outputs(), describePort)}};
                          })},
      {"operators", each(summary.operators,
                         [](const OperatorCount &op) {
                           return json::Object{{"name", text(op.name)},
                                               {"count", op.work.operators},
                                               {"compute", number(op.work.compute)}};
                         })},
      {"coverage", each(summary.coverage, describeCoverage)}};
  json::OStream(out, 2).value(std::move(object));
  out << '\n';
}
