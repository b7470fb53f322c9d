// A buffer's contents from a file: NumPy's .npy and .npz, Matrix Market, or raw
// bytes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace gpufeat {

/// The arrays of a matrix in compressed sparse rows.
enum class SparsePart : std::uint8_t { Columns, Values, RowStarts, RowEnds };

/// What a kernel does with a buffer, which decides what it gets of a file.
struct BufferUse {
  std::string name;
  /// As NumPy spells them ("i4"): the source's type, if known, and that of the
  /// loads.
  std::string element, loaded;
  SparsePart part = SparsePart::Columns;

  auto operator<=>(const BufferUse &) const = default;
};

/// Throws for a file that no buffer could be read from.
void checkBufferFile(std::span<const std::uint8_t> file);

/// The bytes that the kernel sees. Numbers are converted to its type; a raw
/// file stays as it is. Throws likewise, and for values that the type cannot
/// hold.
std::vector<std::uint8_t> bufferBytes(std::span<const std::uint8_t> file,
                                      const BufferUse &use);

} // namespace gpufeat
