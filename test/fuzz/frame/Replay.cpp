// Stands in for libFuzzer in an ordinary build: gives the target each file that
// is named, and says which.
#include "models/base/Files.h"

#include <cstdio>
#include <span>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data,
                                      std::size_t size);

int main(int count, char **arguments) try {
  for (const char *path : std::span(arguments + 1, count - 1)) {
    std::fprintf(stderr, "%s\n", path);
    const std::string input = gpufeat::readFile(path, UINT32_MAX);
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t *>(input.data()),
                           input.size());
  }
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
