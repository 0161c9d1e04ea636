// The rule about paths of the exporting machine.

#include "Lint/Analyses.h"
#include "Lint/Rules.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mg;
using namespace mg::lint;

static constexpr StringLiteral separators = "/\\";

/// The start of \p path that makes it private, such as a home or a temporary folder, or empty.
static StringRef privatePrefix(StringRef path) {
  static constexpr StringRef homes[] = {"home", "Users", "users", "Documents and Settings"};
  static constexpr StringRef privateRoots[] = {"root", "tmp", "private", "scratch"};
  auto upTo = [&](StringRef part) { return path.take_front(part.end() - path.begin()); };
  StringRef rest = path.drop_front(path.find_first_of(separators));
  // A home may be mounted, as in /mnt/c/Users.
  for (unsigned depth = 0; depth < 3; ++depth) {
    auto [folder, below] = llvm::getToken(rest, separators);
    StringRef child = llvm::getToken(below, separators).first;
    if (child.empty())
      break;
    if (llvm::is_contained(homes, folder) || (depth == 0 && folder == "var" && child == "folders"))
      return upTo(child);
    if (depth == 0 && llvm::is_contained(privateRoots, folder))
      return upTo(folder);
    rest = below;
  }
  // Elsewhere, a source file gives away a project. A library in its usual place does not.
  auto [top, below] = llvm::getToken(path.drop_front(path.find_first_of(separators)), separators);
  bool isLibrary = top == "usr" || path.contains("site-packages") || path.contains("dist-packages");
  return !isLibrary && (below.contains(".py") || below.contains(".ipynb")) ? upTo(top) : "";
}

/// The absolute path whose first separator is at \p slash, or empty if that is part of something
/// else, such as an address or a scope name.
static StringRef pathAt(StringRef text, size_t slash) {
  size_t start = slash;
  StringRef before = text.take_front(slash);
  if (before.size() >= 2 && before.back() == ':' && llvm::isAlpha(before[slash - 2]) &&
      (slash == 2 || !llvm::isAlnum(before[slash - 3])))
    start -= 2;
  else if (text[slash] != '/' || text.substr(slash + 1).starts_with('/') ||
           !(before.empty() || StringRef(" \t\r\n\"'`([{<=,;:@").contains(before.back()) ||
             before.ends_with("file://")))
    return {};
  // Only quotes let a path hold spaces.
  bool isQuoted = start != 0 && (text[start - 1] == '"' || text[start - 1] == '\'');
  return text.substr(start).take_until([&](char c) {
    return c == '"' || c == '\'' || c == '\n' || c == '\r' ||
           (!isQuoted && StringRef(" \t()[]<>,;`").contains(c));
  });
}

static void forEachPrivatePath(StringRef text,
                               function_ref<void(StringRef path, StringRef prefix)> visit) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '/' && text[at] != '\\')
      continue;
    StringRef path = pathAt(text, at);
    if (path.empty())
      continue;
    if (StringRef prefix = privatePrefix(path); !prefix.empty())
      visit(path, prefix);
    at = path.end() - text.begin() - 1;
  }
}

/// Visits the meta of the model and of everything in it.
static void forEachMeta(Model &model, const Survey &survey,
                        function_ref<void(Attrs &, const Site &)> visit) {
  auto visitIfAny = [&](const Attrs &meta, const auto &place) {
    if (!meta.empty()) // Tensors are held as constants, though the model owns them.
      visit(const_cast<Attrs &>(meta), Site(place));
  };
  visit(model.meta, {});
  for (Graph *graph : model.graphs()) {
    visitIfAny(graph->meta, *graph);
    for (ArrayRef<Value *> values : {graph->inputs(), graph->declarations()}) {
      for (const Value *value : values) {
        visitIfAny(value->meta, *value);
        if (value->tensor())
          visitIfAny(value->tensor()->meta, *value);
      }
    }
  }
  for (const Node *node : survey.annotated) {
    visitIfAny(node->meta, *node);
    for (const NamedAttr &attr : node->attrs())
      if (const Tensor *tensor = attr.value.tensor())
        visitIfAny(tensor->meta, *node);
    for (const Value *result : node->results())
      if (result)
        visitIfAny(result->meta, *result);
  }
}

static void checkLocalPaths(const Model &, LintContext &lint) {
  struct Leak {
    Site site;
    StringRef path;
    std::string field;
    size_t count = 0;
  };
  llvm::MapVector<StringRef, Leak> leaks;
  forEachMeta(lint.mutableModel(), lint.analysis<Survey>(), [&](Attrs &meta, const Site &site) {
    auto search = [&](StringRef text, std::optional<StringRef> key) {
      forEachPrivatePath(text, [&](StringRef path, StringRef prefix) {
        Leak &leak = leaks[prefix];
        if (leak.count++ == 0)
          leak = {site, path, key ? format("metadata '{}'", *key) : "the doc string", 1};
      });
    };
    search(meta.get("doc").text(), std::nullopt);
    for (const NamedAttr &entry : meta.get("metadata").dict())
      search(entry.value.text(), entry.name);
  });
  for (const auto &[prefix, leak] : leaks) {
    constexpr size_t longestShown = 200;
    Diagnostic &finding = lint.report(leak.site, "{} holds the local path {}", leak.field,
                                      leak.path.take_front(longestShown));
    if (leak.count > 1)
      finding.note("the model has {} paths under {}", leak.count, prefix.take_front(longestShown));
  }
}

/// \p value with each private path cut down to its file name.
static Attribute withoutPaths(Attribute value, Model &model) {
  StringRef text = value.text();
  std::string cleaned;
  const char *copied = text.begin();
  forEachPrivatePath(text, [&](StringRef path, StringRef prefix) {
    cleaned.append(copied, path.begin());
    StringRef below = path.drop_front(prefix.size());
    StringRef name = below.substr(below.find_last_of(separators) + 1);
    cleaned += name.empty() ? "..." : name;
    copied = path.end();
  });
  return copied == text.begin() ? value : model.save(cleaned.append(copied, text.end()));
}

/// A finding stands for every path under one folder, and all go.
static void removeLocalPaths(Model &model, ArrayRef<Site>) {
  forEachMeta(model, Survey(model), [&](Attrs &meta, const Site &) {
    AttrVector entries(meta.begin(), meta.end());
    for (NamedAttr &entry : entries) {
      if (entry.name == "doc")
        entry.value = withoutPaths(entry.value, model);
      if (entry.name != "metadata")
        continue;
      AttrVector items(entry.value.dict().begin(), entry.value.dict().end());
      for (NamedAttr &item : items)
        item.value = withoutPaths(item.value, model);
      entry.value = Attribute::ofDict(model.saveArray<NamedAttr>(items));
    }
    meta = model.saveArray<NamedAttr>(entries);
  });
}

const Rule rules::localPath = {
    .name = "local-path",
    .severity = Severity::Warning,
    .check = checkLocalPaths,
    .summary = "A doc string or metadata entry holds a path of the exporting machine.",
    .why = "That is a path in a home or temporary folder, or of a source file outside a library. "
           "Exporters store stack traces, which give away user and project names and make the file "
           "differ from one machine to the next. Each folder is reported once. The fix cuts each "
           "such path down to its file name.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Relu(%x) meta {doc = "/home/ada/net.py(12): forward"} : f32[4]
  }
})",
    .hint = "remove the paths, or export without stack traces",
    .repair = removeLocalPaths,
};
