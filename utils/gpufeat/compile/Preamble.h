// The headers that Clang reads before every CUDA file, precompiled once for all
// files with the same flags. They are half the time of a usual file.
#pragma once

#include <filesystem>
#include <mutex>
#include <set>
#include <vector>

namespace gpufeat {

class Unit;

class Preamble {
public:
  /// Its files begin with `stem`, and go with it.
  explicit Preamble(std::filesystem::path stem) : stem(std::move(stem)) {}
  Preamble(const Preamble &) = delete;
  Preamble &operator=(const Preamble &) = delete;
  ~Preamble();

  /// The flags that make Clang use it; none where it cannot be made. The first
  /// caller makes it, and the others wait.
  const std::vector<std::string> &flagsFor(const Unit &unit);

  const std::set<std::string> &headers() const { return inputs; }

private:
  void make(const Unit &unit);

  std::filesystem::path stem;
  std::once_flag made;
  std::vector<std::string> flags, files;
  std::set<std::string> inputs;
};

} // namespace gpufeat
