// A name may refer back to its own parts, so a few hundred letters can stand
// for terabytes. `__cxa_demangle` would write them all.
#include "models/base/Demangle.h"

#include <stdexcept>

/// libsupc++'s demangler, which gives its text in pieces and allocates nothing.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __gcclibcxx_demangle_callback(
    const char *name, void (*take)(const char *, std::size_t, void *), void *);

namespace gpufeat {

std::string demangle(const std::string &name) try {
  constexpr std::size_t kMaxBytes = 1 << 18;
  const auto append = [](const char *piece, std::size_t bytes, void *text) {
    if (static_cast<std::string *>(text)->append(piece, bytes).size() >
        kMaxBytes)
      throw std::length_error("a demangled name");
  };
  std::string text;
  return name.starts_with("_Z") &&
                 __gcclibcxx_demangle_callback(name.c_str(), append, &text) == 0
             ? text
             : name;
} catch (const std::length_error &) {
  return name;
}

} // namespace gpufeat
