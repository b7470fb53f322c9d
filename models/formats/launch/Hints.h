// What is known about a launch's data, from the user or from the host code.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace gpufeat {

/// What a buffer holds, element by element in the type that the kernel loads.
struct Contents {
  enum class Pattern : std::uint8_t {
    Uniform, ///< Independent values in [low, high).
    Linear,  ///< low + step * (index % period), and up to `jitter` more.
    Ragged,  ///< Where each row starts.
    Banded,  ///< Each row ascends through `width` values around its number.
    Bytes    ///< `bytes`, repeated where the buffer is longer.
  };

  Pattern pattern = Pattern::Uniform;
  double low = 0, high = 0, step = 0;
  std::shared_ptr<const std::vector<std::uint8_t>> bytes;
  double jitter = 0, width = 0;
  std::uint64_t period = 0; ///< 0 for none.
  /// The starts of the first rows, and their end. Later rows repeat the
  /// lengths.
  std::vector<std::uint64_t> rowStarts;
  /// For a struct: which of `bytes` are known. They do not repeat, and may hold
  /// `Pointer`s.
  std::vector<bool> known;
  /// In place of `bytes`: memory that outlives the prediction.
  std::span<const std::uint8_t> borrowed;
};

struct BufferHint {
  /// The pointer is at `offset` in this parameter...
  unsigned parameter = 0, offset = 0;
  /// ...unless this names a __constant__ or __device__ variable (mangled).
  std::string variable;
  Contents contents;
  std::string origin; ///< For the user: "memset at k.cu:40".
  /// It holds for the whole allocation. Otherwise what its pointer points at is
  /// taken for a buffer of its own.
  bool ofAllocation = false;
};

/// A loop's mean trip count or a branch's probability, by source line.
struct LineHint {
  std::string file; ///< A path's last components; empty for any file.
  unsigned line = 0;
  double value = 0;
};

struct Hints {
  std::vector<BufferHint> buffers; ///< A later one replaces an earlier one.
  std::vector<LineHint> trips, probabilities;
  /// What the launch did on its real data, as `saveObservation` wrote it. It
  /// counts only for the code, grid and block that it was made with.
  std::shared_ptr<const std::string> observation;
};

} // namespace gpufeat
