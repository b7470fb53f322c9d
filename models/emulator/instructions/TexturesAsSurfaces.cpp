// Surfaces: a texture's memory, read and written as plain bytes. The first
// coordinate counts bytes too.
#include "models/emulator/instructions/Textures.h"

#include <cstring>

namespace gpufeat::emulator::tiles {
namespace {

struct SurfaceAccess {
  Geometry geometry;
  unsigned bytes = 0;
  bool clamps = false, traps = false; ///< What it does outside the surface.

  /// Empty where the access is dropped.
  std::optional<Word> address(const WarpStep &step, unsigned lane) const {
    const Texture &surface = textureOf(step, lane);
    const Word *const *in = &step.in[geometry.isLayered ? 2 : 1];
    std::array<std::int64_t, 3> index{};
    for (unsigned axis = 0; axis < geometry.axes; ++axis)
      index[axis] = signExtend(in[axis][lane], 32);
    if (geometry.isLayered)
      index[2] = static_cast<std::uint32_t>(step.in[1][lane]);
    aligned(index[0], bytes);
    index[0] /= bytes;
    const std::array<Word, 3> steps{bytes, surface.rowBytes,
                                    surface.planeBytes};
    const std::array<std::int64_t, 3> sizes{std::int64_t{surface.size[0]} *
                                                surface.channels *
                                                surface.channelBytes / bytes,
                                            surface.size[1], surface.size[2]};
    Word address = surface.address;
    for (unsigned axis = 0; axis < index.size(); ++axis) {
      const std::int64_t inside =
          std::max<std::int64_t>(0, std::min(index[axis], sizes[axis] - 1));
      if (inside != index[axis] && traps)
        throw Fault{Fault::Kind::IllegalAddress,
                    "it reaches outside a surface"};
      if (inside != index[axis] && !clamps)
        return std::nullopt;
      address += inside * steps[axis];
    }
    return address;
  }
};

} // namespace

Decoded decodeSurface(const Mnemonic &name, const Program::ExactForm &form) {
  const auto geometry = Geometry::of(name, form);
  const bool loads = name.is({"suld"});
  // The `p` forms convert to the surface's format; CUDA C++ has none of them.
  if (!geometry || !name.has("b") || name.types.size() != 1 ||
      form.widths.size() != (loads ? 1 : 2))
    return {};
  const unsigned each = name.types[0].bits / 8, first = form.widths[0];
  const unsigned values = loads ? form.results : form.widths[1];
  const SurfaceAccess access{*geometry, each * values, name.has("clamp"),
                             name.has("trap")};
  const auto reducer = Reducer::of(name, name.words.end()[-2], false);
  if (!std::has_single_bit(access.bytes) || access.bytes > kChunkBytes ||
      name.is({"sured"}) != reducer.has_value())
    return {};
  return laneByLane([=](const WarpStep &step, unsigned lane) {
    std::array<std::uint8_t, kChunkBytes> room{};
    const auto bytes = std::span(room).first(access.bytes);
    const auto address = access.address(step, lane);
    if (address && loads)
      step.block.memory.read(*address, bytes, step.thread(lane));
    for (unsigned at = 0; at < values; ++at)
      if (loads)
        std::memcpy(&(step.out[at][lane] = 0), &bytes[at * each], each);
      else
        std::memcpy(&bytes[at * each], &step.in[first + at][lane], each);
    if (address && reducer)
      reducer->apply(step, *address, bytes);
    else if (address && !loads)
      step.block.memory.write(*address, bytes, step.thread(lane));
  });
}

} // namespace gpufeat::emulator::tiles
