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

std::string mg::uniqueSibling(StringRef file, StringRef pattern) {
  // The folder is no part of the pattern, since it may have a % of its own.
  llvm::SmallString<32> name;
  fs::createUniquePath(pattern, name, /*MakeAbsolute=*/false);
  llvm::SmallString<128> sibling = llvm::sys::path::parent_path(file);
  llvm::sys::path::append(sibling, name);
  return std::string(sibling);
}

/// It lies beside \p file, so that renaming never crosses file systems.
static std::string temporaryFor(StringRef file) {
  return uniqueSibling(file, ".modelgraph-%%%%%%%%.tmp");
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

static std::error_code hardLink(const std::string &file, const std::string &name) {
  if (::linkat(AT_FDCWD, file.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0)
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
  std::string name = temporaryFor(file);
  if (std::error_code error = fs::openFileForWrite(name, descriptor, fs::CD_CreateNew))
    return error;
  temporary = name;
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

Error OutputFile::alsoName(StringRef other) {
  std::string file = temporary.empty() ? procPath(descriptor) : temporary;
  // Some file systems have no hard links.
  if (hardLink(file, other.str()))
    failure = fs::copy_file(file, other);
  return status();
}

std::error_code OutputFile::publish() {
  if (temporary.empty()) {
    // Linking cannot replace a file, so an older one takes a detour through another name.
    std::error_code error = hardLink(procPath(descriptor), target);
    if (error != std::errc::file_exists)
      return error;
    std::string name = temporaryFor(target);
    if ((error = hardLink(procPath(descriptor), name)))
      return error;
    temporary = name;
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

Error mg::writeFile(StringRef path, function_ref<Error(raw_ostream &)> write) {
  Expected<std::unique_ptr<OutputFile>> file = OutputFile::create(path);
  if (!file)
    return file.takeError();
  if (Error error = write(**file))
    return error;
  return (*file)->commit();
}
