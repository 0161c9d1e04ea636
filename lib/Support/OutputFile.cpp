#include "modelgraph/Support/OutputFile.h"

#include "modelgraph/Support/Bytes.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"

#include <csignal>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace mg;
namespace fs = llvm::sys::fs;

static constexpr size_t bufferSize = 256 << 10;

/// A pattern for names in the folder of \p file, so that renaming never crosses file systems.
static std::string temporaryPattern(StringRef file) {
  llvm::SmallString<128> pattern = llvm::sys::path::parent_path(file);
  llvm::sys::path::append(pattern, ".modelgraph-%%%%%%%%.tmp");
  return std::string(pattern);
}

static std::string procPath(int descriptor) { return format("/proc/self/fd/{}", descriptor); }

/// A file with no name vanishes with the process, however that ends. -1 where there are none.
static int openAnonymous([[maybe_unused]] StringRef folder) {
#ifdef O_TMPFILE
  int descriptor =
      ::open(folder.empty() ? "." : folder.str().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0 || fs::exists(procPath(descriptor)))
    return descriptor;
  ::close(descriptor);
#endif
  return -1;
}

static std::error_code giveName(int descriptor, const char *name) {
  if (::linkat(AT_FDCWD, procPath(descriptor).c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) != 0)
    return llvm::errnoAsErrorCode();
  return {};
}

/// The kernel restarts a write at each page of a mapping that is not yet present, which more than
/// doubles the time of copying weights.
static void prefault([[maybe_unused]] StringRef memory) {
#ifdef MADV_POPULATE_READ
  size_t slack = uintptr_t(memory.data()) % ::getpagesize();
  ::madvise(const_cast<char *>(memory.data()) - slack, memory.size() + slack, MADV_POPULATE_READ);
#endif
}

OutputFile::OutputFile(StringRef path) : path(path) { SetBufferSize(bufferSize); }

OutputFile::~OutputFile() {
  failure = std::make_error_code(std::errc::operation_canceled);
  flush();
  if (descriptor >= 0)
    ::close(descriptor);
  if (!temporary.empty()) {
    ::unlink(temporary.c_str());
    llvm::sys::DontRemoveFileOnSignal(temporary);
  }
}

Expected<std::unique_ptr<OutputFile>> OutputFile::create(StringRef path) {
  // Passing a limit on file size should be a failed write, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  std::unique_ptr<OutputFile> file(new OutputFile(path));
  file->failure = file->open();
  if (Error error = file->status())
    return error;
  return file;
}

std::error_code OutputFile::open() {
  fs::file_status existing;
  std::error_code absence = fs::status(path, existing);
  if (path == "-" || (!absence && !is_regular_file(existing))) {
    descriptor = path == "-" ? ::dup(STDOUT_FILENO) : ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
    return descriptor < 0 ? llvm::errnoAsErrorCode() : std::error_code();
  }
  if (absence)
    return absence == std::errc::no_such_file_or_directory && !path.empty() ? openBeside(path)
                                                                            : absence;

  // As when writing in place, a link is followed, and permissions are obeyed and kept.
  llvm::SmallString<128> resolved;
  if (std::error_code error = fs::real_path(path, resolved))
    return error;
  if (std::error_code error = fs::access(resolved, fs::AccessMode::Write))
    return error;
  if (std::error_code error = openBeside(resolved))
    return error;
  (void)fs::setPermissions(descriptor, existing.permissions()); // Some file systems have none.
  return {};
}

std::error_code OutputFile::openBeside(StringRef file) {
  target = file;
  descriptor = openAnonymous(llvm::sys::path::parent_path(file));
  if (descriptor >= 0)
    return {};
  llvm::SmallString<128> name;
  if (std::error_code error = fs::createUniqueFile(temporaryPattern(file), descriptor, name))
    return error;
  temporary = name.str();
  llvm::sys::RemoveFileOnSignal(temporary);
  return {};
}

void OutputFile::write_impl(const char *data, size_t size) {
  written += size;
  while (size != 0 && !failure) {
    ssize_t count =
        llvm::sys::RetryAfterSignal(-1, ::write, descriptor, data, std::min<size_t>(size, 1 << 30));
    if (count < 0) {
      failure = llvm::errnoAsErrorCode();
      return;
    }
    data += count;
    size -= count;
  }
}

void OutputFile::writeBytes(Bytes bytes) {
  if (bytes.size() < bufferSize) {
    *this << asText(bytes);
    return;
  }
  flush();
  constexpr size_t chunkSize = 8 << 20;
  for (StringRef rest = asText(bytes); !rest.empty() && !failure; rest = rest.substr(chunkSize)) {
    StringRef chunk = rest.take_front(chunkSize);
    prefault(chunk);
    write_impl(chunk.data(), chunk.size());
  }
}

Error OutputFile::status() const {
  if (!failure)
    return Error::success();
  if (failure == std::errc::is_a_directory)
    return malformed("cannot write '{}': it is a folder", path);
  // Weights are written straight from the input's mapping.
  if (failure == std::errc::bad_address)
    return malformed("cannot write '{}': a file became shorter while it was being read", path);
  if (failure == std::errc::no_such_file_or_directory)
    return malformed("cannot write '{}': its folder does not exist", path);
  return malformed("cannot write '{}': {}", path, failure.message());
}

Error OutputFile::finish() {
  flush();
  return status();
}

std::error_code OutputFile::publish() {
  if (temporary.empty()) {
    // Linking cannot replace a file, so an older one takes a detour through another name.
    std::error_code error = giveName(descriptor, target.c_str());
    if (error != std::errc::file_exists)
      return error;
    llvm::SmallString<128> name;
    fs::createUniquePath(temporaryPattern(target), name, /*MakeAbsolute=*/false);
    if ((error = giveName(descriptor, name.c_str())))
      return error;
    temporary = name.str();
  }
  // A network file system may report a full disk only now.
  if (::close(std::exchange(descriptor, -1)) != 0)
    return llvm::errnoAsErrorCode();
  if (std::error_code error = fs::rename(temporary, target))
    return error;
  llvm::sys::DontRemoveFileOnSignal(std::exchange(temporary, {}));
  return {};
}

Error OutputFile::commit() {
  flush();
  if (!failure && !target.empty())
    failure = publish();
  return status();
}
