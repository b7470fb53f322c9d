// Reads no more than a limit, and writes to a draft that is then renamed.
#include "models/support/Files.h"

#include "models/support/Error.h"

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

std::error_code writeInPlace(const fs::path &path, std::string_view contents) {
  std::ofstream out(path, std::ios::binary);
  out.write(contents.data(), static_cast<std::streamsize>(contents.size()));
  out.close();
  return {out ? 0 : errno, std::generic_category()};
}

std::error_code replace(const fs::path &target, std::string_view contents) {
  // Hosts that share a folder may have processes of one number.
  const fs::path draft =
      target.parent_path() /
      fmt::format(".gpufeat-{}-{:x}.tmp", getpid(), std::random_device()());
  const DeferredSignals deferred;
  std::error_code error = writeInPlace(draft, contents), ignored;
  if (const auto old = fs::status(target, ignored); !error && exists(old))
    fs::permissions(draft, old.permissions(), ignored);
  if (!error)
    fs::rename(draft, target, error);
  if (error)
    fs::remove(draft, ignored);
  return error;
}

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

void writeFileAtomically(const fs::path &path, std::string_view contents) {
  std::error_code error;
  // Renaming over a device or a link would replace it, not write to it.
  if (fs::exists(path, error) && !fs::is_regular_file(path, error)) {
    error = writeInPlace(path, contents);
  } else {
    const fs::path target = fs::weakly_canonical(path, error);
    error = replace(target.empty() ? path : target, contents);
  }
  if (error)
    throw Error("cannot write {}: {}", path.string(), error.message());
}

} // namespace gpufeat
