#include "CheckLines.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

#include <filesystem>

using namespace mg;
namespace fs = std::filesystem;

static constexpr StringLiteral generatedMarker =
    "// The lines below are generated. After an intended change, run mgopt --update-checks on this "
    "file.";

/// The length of the string literal that \p text starts with.
static size_t stringLength(StringRef text) {
  size_t end = 1;
  while (end < text.size() && text[end] != '"')
    end += text[end] == '\\' ? 2 : 1;
  return end + 1;
}

/// Splits a line into the spellings of values, which start with %, and the text between them.
static void forEachPiece(StringRef line, function_ref<void(StringRef, bool isValue)> visit) {
  size_t start = 0;
  for (size_t next = 0; next < line.size();) {
    if (line[next] != '%') {
      next += line[next] == '"' ? stringLength(line.substr(next)) : 1;
      continue;
    }
    visit(line.slice(start, next), false);
    start = next++;
    if (line.substr(next).starts_with('"'))
      next += stringLength(line.substr(next));
    next = std::min(line.find_first_of(" ,:)", next), line.size());
    visit(line.slice(start, next), true);
    start = next;
  }
  visit(line.substr(start), false);
}

/// Keeps the model's text from reading as a pattern, or as a directive to lit or FileCheck.
static void appendLiteral(std::string &out, StringRef text) {
  for (auto [index, c] : llvm::enumerate(text)) {
    StringRef before = text.take_front(index);
    bool opensPattern = (c == '{' || c == '[') && text.substr(index + 1).starts_with(c);
    bool endsDirective =
        (c == ':' || c == '.') && index >= 3 && llvm::all_of(before.take_back(3), llvm::isUpper);
    // A directive may also end in a count or a modifier.
    bool startsDirective = c == 'K' && before.ends_with("CHEC");
    if (opensPattern)
      out += format("{{{{\\{}}}}}", c);
    else if (endsDirective || startsDirective)
      out += format("{{{{[{}]}}}}", c);
    else
      out += c;
  }
}

namespace {

class CheckWriter {
public:
  std::string pattern(StringRef line);

private:
  llvm::StringSet<> interface;
  llvm::StringMap<std::string> variables;
  unsigned numVariables = 0;
};

} // namespace

std::string CheckWriter::pattern(StringRef line) {
  bool startsGraph = line.ends_with('{');
  if (startsGraph) {
    interface.clear();
    variables.clear();
  }
  std::string out;
  forEachPiece(line, [&](StringRef piece, bool isValue) {
    if (isValue && startsGraph && line.starts_with("graph "))
      interface.insert(piece);
    if (!isValue || interface.contains(piece))
      return appendLiteral(out, piece);
    auto [entry, isNew] = variables.try_emplace(piece);
    if (isNew)
      entry->second = format("V{}", numVariables++);
    out += format("%[[{}{}]]", entry->second,
                  !isNew                  ? ""
                  : piece.count('%') == 1 ? ":[^%]+"
                                          : ":.+");
  });
  return out;
}

static std::string shellQuote(StringRef word) {
  std::string quoted;
  for (char c : word)
    quoted += c == '\'' ? R"('"'"')" : c == '%' ? "%%" : std::string(1, c);
  return quoted;
}

std::string tool::startTest(StringRef testPath, StringRef modelPath,
                            ArrayRef<std::string> dataFiles, ArrayRef<std::string> options) {
  std::error_code ignored; // It leaves the path empty, and the test then fails at once.
  fs::path folder = fs::absolute(testPath.str(), ignored).parent_path().lexically_normal();
  auto fromTest = [&](StringRef file) {
    fs::path absolute = fs::absolute(file.str(), ignored).lexically_normal();
    return format("'%S/{}'", shellQuote(absolute.lexically_relative(folder).string()));
  };
  std::string command = "mgopt";
  for (const std::string &file : dataFiles)
    command += " --data " + fromTest(file);
  for (const std::string &option : options) {
    bool isPlain = llvm::all_of(
        option, [](char c) { return llvm::isAlnum(c) || StringRef("-=,_.").contains(c); });
    command += isPlain ? " " + option : format(" '{}'", shellQuote(option));
  }
  return format("// RUN: {} {} | FileCheck --match-full-lines '%s'\n", command,
                fromTest(modelPath));
}

std::string tool::replaceChecks(StringRef test, StringRef printed) {
  std::string out =
      format("{}\n\n{}\n", test.split(generatedMarker).first.rtrim(), generatedMarker);
  CheckWriter writer;
  StringRef directive = "CHECK:     ";
  for (StringRef line : llvm::split(printed.rtrim(), '\n')) {
    StringRef content = line.ltrim();
    out += format("// {} {}{}\n", std::exchange(directive, "CHECK-NEXT:"),
                  line.drop_back(content.size()), writer.pattern(content));
  }
  return out;
}

/// LLVM's tokeniser is not used: it fills the caller's arena from code built without
/// AddressSanitizer, which can then report the arena as poisoned.
Expected<std::vector<std::string>> tool::readRunLine(StringRef test, StringRef testPath) {
  constexpr StringLiteral foreign = "this is not a test that mgopt --emit-checks wrote";
  if (!test.contains(generatedMarker))
    return invalid("{}", foreign);
  std::string folder = (fs::path(testPath.str()).parent_path() / ".").string();
  std::vector<std::string> arguments = {""};
  char quote = 0;
  for (StringRef rest = test.split("// RUN: mgopt ").second.split('\n').first; !rest.empty();
       rest = rest.substr(1)) {
    char c = rest.front();
    if (quote == 0 && c == '|') {
      std::erase(arguments, "");
      return arguments;
    }
    if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else if (quote == 0 && llvm::isSpace(c)) {
      arguments.emplace_back();
    } else if (rest.starts_with("%S") || rest.starts_with("%%") || (quote == 0 && c == '\\')) {
      rest = rest.drop_front();
      arguments.back() += c == '%' && rest.starts_with('S') ? folder : rest.take_front().str();
    } else {
      arguments.back() += c;
    }
  }
  return invalid("{}", foreign);
}
