#pragma once

#include "modelgraph/Support/Error.h"

#include "llvm/Support/raw_ostream.h"

#include <memory>

namespace mg {

/// A buffered stream whose file appears whole, on commit(), or not at all. Until then an older file
/// of the same name is untouched, even if the process is killed.
///
/// A failed write is remembered and reported by commit(). Errors name the path.
class OutputFile final : public raw_ostream {
public:
  /// "-" is standard output. That, a device and a pipe are written directly.
  static Expected<std::unique_ptr<OutputFile>> create(StringRef path);
  /// Discards the file unless it was committed.
  ~OutputFile() override;

  /// Large blocks bypass the buffer.
  void writeBytes(Bytes bytes);
  /// Whether a write has failed, after which more of them are wasted work.
  bool failed() const { return bool(failure); }
  /// Flushes and reports a failed write, without publishing. Files that belong together should all
  /// be finished before the first is committed.
  Error finish();
  /// Gives a finished file the further name \p other, which must be new. It outlasts this object.
  Error alsoName(StringRef other);
  Error commit();

private:
  explicit OutputFile(StringRef path);
  std::error_code open();
  std::error_code openBeside(StringRef file);
  std::error_code publish();
  Error status() const;

  void write_impl(const char *data, size_t size) override;
  uint64_t current_pos() const override { return written; }

  std::string path;
  /// The regular file that commit() replaces. Empty when writing directly.
  std::string target;
  /// Empty while the data has no name.
  std::string temporary;
  int descriptor = -1;
  uint64_t written = 0;
  std::error_code failure;
};

/// Creates the file, has \p write fill it, and commits it unless that fails.
Error writeFile(StringRef path, function_ref<Error(raw_ostream &)> write);

/// A path in the folder of \p file, named by \p pattern with a random digit for each %.
std::string uniqueSibling(StringRef file, StringRef pattern);

} // namespace mg
