// Reads a file and parses it, so that every refusal names the file.
#pragma once

#include "models/base/Error.h"
#include "models/base/Files.h"

namespace gpufeat {

template <class Parse>
auto parseFile(const std::filesystem::path &path, std::uint64_t maxBytes,
               Parse parse) {
  std::string text = readFile(path, maxBytes);
  try {
    return parse(text);
  } catch (const Error &error) {
    throw Error("{}: {}", path.string(), error.what());
  } catch (const std::bad_alloc &) {
    throw Error("{}: too large for the memory at hand", path.string());
  }
}

} // namespace gpufeat
