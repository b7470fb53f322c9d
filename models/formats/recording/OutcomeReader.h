// Reads the records that only the stand-in for CUDA writes.
#pragma once

#include "models/formats/recording/ProcessReader.h"
#include "models/formats/recording/Recording.h"

#include <unordered_map>

namespace gpufeat {

/// For one process.
class OutcomeReader {
public:
  using Names = std::unordered_map<std::uint32_t, std::string>;

  /// Borrows both.
  OutcomeReader(Recording &recording, const Names &names)
      : recording(recording), names(names) {}

  /// Takes the current record, if it is one of those. Throws where the manifest
  /// says that the times are measured.
  void read(const ProcessReader &reader);
  /// Adds the outcome that preceded a kernel's record, and returns its index.
  /// Throws where there was none.
  unsigned take();

private:
  std::uint32_t indexOfText(std::uint32_t id);
  void observe(std::string_view bytes);

  Recording &recording;
  const Names &names;
  std::unordered_map<std::uint32_t, std::uint32_t> texts{{0, 0}};
  std::optional<process_file::Outcome> next;
  bool hasRun = false;
};

} // namespace gpufeat
