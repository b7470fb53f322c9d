// A mangled name may refer back to its own parts, so a few hundred letters can
// stand for terabytes, and `__cxa_demangle` would write them all. A name that
// might do so is demangled in a process that can be stopped.
#include "models/base/Demangle.h"

#include "models/base/Isolated.h"

#include <cmath>
#include <cstdlib>
#include <cxxabi.h>
#include <memory>
#include <sys/time.h>

namespace gpufeat {
namespace {

constexpr std::size_t kMaxBytes = 1 << 18;
/// What is surely written within a second.
constexpr double kHarmlessBytes = 1 << 27;
/// Far more than `kMaxBytes` take.
constexpr int kMaxMicroseconds = 20'000;

std::string demangleInPlace(const std::string &name) {
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free);
  return text && std::string_view(text.get()).size() <= kMaxBytes ? text.get()
                                                                  : name;
}

/// A back-reference (`S_`, `S1A_`, `T0_`) at most doubles the text so far, and
/// a pack expansion (`Dp`, `sp`) repeats it at most once for each letter.
double mostBytesOf(std::string_view name) {
  auto bytes = static_cast<double>(name.size());
  for (std::size_t at = 0; at < name.size(); ++at) {
    const std::string_view rest = name.substr(at);
    const std::size_t end =
        rest.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if ((rest[0] == 'S' || rest[0] == 'T') && end != rest.npos &&
        rest[end] == '_') {
      bytes *= 2;
      at += end;
    } else if (rest.starts_with("Dp") || rest.starts_with("sp")) {
      bytes *= static_cast<double>(name.size());
    }
  }
  return bytes;
}

} // namespace

std::string demangle(const std::string &name) {
  if (!name.starts_with("_Z"))
    return name;
  if (mostBytesOf(name) <= kHarmlessBytes)
    return demangleInPlace(name);
  const IsolatedResult result = startIsolated(
      [&](const SendMessage &send) {
        const itimerval limit{.it_value = {.tv_usec = kMaxMicroseconds}};
        setitimer(ITIMER_PROF, &limit, nullptr);
        send("text", demangleInPlace(name));
      },
      1)();
  return result.find("text").value_or(name);
}

} // namespace gpufeat
