// Reads no more than a limit, and writes to a draft that is then renamed.
#include "models/base/Files.h"

#include "models/base/Error.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <random>
#include <unistd.h>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

/// Signals wait while this lives, so that none leaves a draft behind.
class DeferredSignals {
public:
  DeferredSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
  }
  ~DeferredSignals() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }

private:
  sigset_t before;
};

} // namespace

std::string absolutePath(const fs::path &path) {
  std::error_code error;
  return fs::absolute(path, error).lexically_normal();
}

std::string readFile(const fs::path &path, std::uint64_t maxBytes) try {
  const auto checkSize = [&](std::uint64_t bytes) {
    if (bytes > maxBytes)
      throw Error("{}: larger than the limit of {} bytes", path.string(),
                  maxBytes);
  };
  std::string contents;
  std::error_code isStream;
  if (const auto bytes = fs::file_size(path, isStream); !isStream) {
    checkSize(bytes);
    contents.reserve(bytes);
  }
  std::ifstream in(path, std::ios::binary);
  std::array<char, 1 << 16> chunk;
  while (in) {
    in.read(chunk.data(), chunk.size());
    checkSize(contents.size() + in.gcount());
    contents.append(chunk.data(), in.gcount());
  }
  if (!in.eof())
    throw Error("cannot read {}: {}", path.string(), std::strerror(errno));
  return contents;
} catch (const std::bad_alloc &) {
  throw Error("{}: too large for the memory at hand", path.string());
}

Draft::Draft(fs::path given) : path(std::move(given)) {
  std::error_code ignored;
  // Renaming over a device or a link would replace it, not write to it.
  if (!fs::exists(path, ignored) || fs::is_regular_file(path, ignored)) {
    if (target = fs::weakly_canonical(path, ignored); target.empty())
      target = path;
    // Hosts that share a folder may have processes of one number.
    temporary =
        target.parent_path() /
        fmt::format(".gpufeat-{}-{:x}.tmp", getpid(), std::random_device()());
  }
  out = std::make_unique<std::ofstream>(temporary.empty() ? path : temporary,
                                        std::ios::binary);
  check();
}

Draft::~Draft() {
  if (!temporary.empty())
    unlink(temporary.c_str());
}

void Draft::check() const {
  if (!*out)
    throw Error("cannot write {}: {}", path.string(), std::strerror(errno));
}

void Draft::append(std::string_view text) {
  out->write(text.data(), static_cast<std::streamsize>(text.size()));
  check();
}

void Draft::commit() {
  out->close();
  check();
  if (temporary.empty())
    return;
  std::error_code error;
  if (const auto old = fs::status(target, error); exists(old))
    fs::permissions(temporary, old.permissions(), error);
  if (fs::rename(temporary, target, error); error)
    throw Error("cannot write {}: {}", path.string(), error.message());
}

void writeFileAtomically(const fs::path &path, std::string_view contents) {
  const DeferredSignals deferred;
  Draft draft(path);
  draft.append(contents);
  draft.commit();
}

} // namespace gpufeat
