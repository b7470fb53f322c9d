// Texture fetches, as "Texture Fetching" in the CUDA Programming Guide defines
// them. A texture has one level of detail, so any level or gradient gives that.
#include "models/emulator/instructions/Textures.h"

#include "models/emulator/instructions/Families.h"
#include "models/emulator/instructions/SmallFloats.h"

#include <cmath>
#include <cstring>

namespace gpufeat::emulator {
namespace tiles {
namespace {

/// Four floats or integers, as their bits.
using Texel = std::array<std::uint32_t, 4>;
using TexelIndex = std::array<std::int64_t, 3>;

constexpr unsigned kCubeFaces = 6;
/// A filter's weights have eight bits of fraction.
constexpr int kWeightBits = 8, kWholeWeight = 1 << kWeightBits;

/// One lane's fetch from a texture.
class Fetch {
public:
  Fetch(const WarpStep &step, unsigned lane, Geometry geometry, bool hasFloats)
      : memory(step.block.memory), thread(step.thread(lane)),
        texture(textureOf(step, lane)), axes(geometry.axes),
        repeats(hasFloats && texture.hasNormalisedCoordinates &&
                !geometry.isCube),
        filters(hasFloats && texture.filtersLinearly && givesFloats() &&
                !texture.isLinearMemory) {
    const Word *const *in = &step.in[geometry.isLayered ? 2 : 1];
    for (unsigned axis = 0; axis < axes; ++axis)
      point[axis] = hasFloats
                        ? toReal(in[axis][lane], 32)
                        : static_cast<double>(signExtend(in[axis][lane], 32));
    if (geometry.isLayered)
      layer = std::min<Word>(
          static_cast<std::uint32_t>(step.in[1][lane]),
          texture.size[2] / (geometry.isCube ? kCubeFaces : 1) - 1);
    if (geometry.isCube)
      pickFace();
    // No texture is nearly this large, and an index must not overflow.
    constexpr double kFarthest = 0x1p40;
    for (unsigned axis = 0; axis < axes; ++axis) {
      double &x = point[axis];
      x *= repeats || geometry.isCube ? texture.size[axis] : 1;
      x = std::isnan(x) ? 0 : std::clamp(x, -kFarthest, kFarthest);
    }
  }

  Texel sample() const {
    if (!filters) {
      TexelIndex nearest{0, 0, layer};
      for (unsigned axis = 0; axis < axes; ++axis)
        nearest[axis] = static_cast<std::int64_t>(std::floor(point[axis]));
      return texelAt(nearest);
    }
    std::array<double, 4> sums{};
    for (unsigned corner = 0; corner < 1U << axes; ++corner) {
      const auto [index, weight] = neighbour(corner);
      if (weight == 0)
        continue;
      const Texel texel = texelAt(index);
      for (unsigned at = 0; at < texture.channels; ++at)
        sums[at] += weight * toReal(texel[at], 32);
    }
    Texel result;
    for (unsigned at = 0; at < result.size(); ++at)
      result[at] = fromReal(sums[at], 32);
    return result;
  }

  /// One channel of the four texels that a filter would blend.
  Texel gather(unsigned channel) const {
    Texel result{0b10, 0b11, 0b01,
                 0b00}; // Their corners, in the order of tld4.
    for (std::uint32_t &value : result)
      value = texelAt(neighbour(value).first)[channel];
    return result;
  }

private:
  bool givesFloats() const {
    return texture.channel == Texture::Channel::Float ||
           texture.readsNormalised;
  }

  /// A direction's largest component picks the face, which is a layer.
  void pickFace() {
    const auto [x, y, z] = point;
    const unsigned axis = std::abs(z) >= std::max(std::abs(x), std::abs(y)) ? 2
                          : std::abs(y) >= std::abs(x)                      ? 1
                                                                            : 0;
    const unsigned face = 2 * axis + (point[axis] < 0 ? 1 : 0);
    const std::array<std::array<double, 2>, kCubeFaces> onFace{
        {{-z, -y}, {z, -y}, {x, z}, {x, -z}, {x, -y}, {-x, -y}}};
    const double reach = std::abs(point[axis]);
    point = {(onFace[face][0] / reach + 1) / 2,
             (onFace[face][1] / reach + 1) / 2, 0};
    layer = layer * kCubeFaces + face;
    axes = 2;
  }

  /// One of the texels around the point, and its weight. `corner` has a bit for
  /// each axis. A texel's value belongs to its centre.
  std::pair<TexelIndex, double> neighbour(unsigned corner) const {
    TexelIndex index{0, 0, layer};
    double weight = 1;
    for (unsigned axis = 0; axis < axes; ++axis) {
      const auto fixed = static_cast<std::int64_t>(
          std::floor((point[axis] - 0.5) * kWholeWeight + 0.5));
      const double fraction =
          static_cast<double>(fixed & (kWholeWeight - 1)) / kWholeWeight;
      const bool isUpper = (corner >> axis & 1) != 0;
      index[axis] = (fixed >> kWeightBits) + (isUpper ? 1 : 0);
      weight *= isUpper ? fraction : 1 - fraction;
    }
    return {index, weight};
  }

  /// Brings an index into the texture. False where it is on the border.
  bool resolve(std::int64_t &index, unsigned axis) const {
    const std::int64_t size = texture.size[axis];
    const Texture::Edge edge = texture.edges[axis];
    if (index >= 0 && index < size)
      return true;
    if (texture.isLinearMemory || edge == Texture::Edge::Border || size == 0)
      return false;
    if (!repeats || edge == Texture::Edge::Clamp) {
      index = index < 0 ? 0 : size - 1;
      return true;
    }
    const std::int64_t period = edge == Texture::Edge::Wrap ? size : 2 * size;
    index = (index % period + period) % period;
    index = index < size ? index : period - 1 - index;
    return true;
  }

  std::uint32_t channelValue(Word bits) const {
    const unsigned width = 8 * texture.channelBytes;
    if (texture.channel == Texture::Channel::Float)
      return width == 16 ? fromReal(fromSmall(SmallFloat::F16, bits), 32)
                         : bits;
    const bool isSigned = texture.channel == Texture::Channel::Signed;
    const std::int64_t value = isSigned ? signExtend(bits, width) : bits;
    if (!texture.readsNormalised)
      return value;
    const Word largest = (Word{1} << (isSigned ? width - 1 : width)) - 1;
    return fromReal(std::max(-1.0, static_cast<double>(value) /
                                       static_cast<double>(largest)),
                    32);
  }

  Texel texelAt(TexelIndex index) const {
    Texel texel{};
    for (unsigned axis = 0; axis < axes; ++axis)
      if (!resolve(index[axis], axis)) {
        for (unsigned at = 0; at < texture.channels && !texture.isLinearMemory;
             ++at)
          texel[at] = std::bit_cast<std::uint32_t>(texture.border[at]);
        return texel;
      }
    const Word bytes = Word{texture.channels} * texture.channelBytes;
    const std::uint8_t *place = memory.reach(
        texture.address + index[0] * bytes + index[1] * texture.rowBytes +
            index[2] * texture.planeBytes,
        bytes, Use::Read, thread);
    for (unsigned at = 0; at < texture.channels; ++at) {
      std::uint32_t bits = *place;
      if (texture.channelBytes == 4)
        std::memcpy(&bits, place, 4);
      else if (texture.channelBytes == 2)
        std::memcpy(&bits, place, 2);
      texel[at] = channelValue(bits);
      place += texture.channelBytes;
    }
    return texel;
  }

  BlockMemory &memory;
  unsigned thread;
  const Texture &texture;
  unsigned axes;
  bool repeats; ///< Only normalised coordinates wrap or mirror.
  bool filters;
  std::array<double, 3> point{}; ///< In texels.
  std::int64_t layer = 0;
};

/// tex and tld4. Offsets and depth comparisons, which CUDA C++ has no way to
/// ask for, would be further operands.
Decoded textureFetch(const Mnemonic &name, const Program::ExactForm &form) {
  const auto geometry = Geometry::of(name, form);
  const std::size_t operands = name.has("grad") ? 3 : name.has("level") ? 2 : 1;
  if (!geometry || form.widths.size() != operands || !name.has("v4") ||
      name.types.size() != 2 || form.results < 4)
    return {};
  const bool gathers = name.is({"tld4"}), givesHalves = name.has("f16");
  const unsigned channel =
      std::string_view("rgba").find(name.words[1].front()) % 4;
  const bool hasFloats = name.types[1].kind == Type::Float;
  return laneByLane([=](const WarpStep &step, unsigned lane) {
    const Fetch fetch(step, lane, *geometry, hasFloats);
    const Texel texel = gathers ? fetch.gather(channel) : fetch.sample();
    for (unsigned at = 0; at < texel.size(); ++at)
      step.out[at][lane] = givesHalves
                               ? toSmall(SmallFloat::F16, toReal(texel[at], 32))
                               : texel[at];
    // A fifth result says that the texels are resident.
    if (step.out.size() > texel.size())
      step.out.back()[lane] = 1;
  });
}

/// txq and suq.
Decoded textureQuery(const Mnemonic &name) {
  const auto answer = [](auto of) {
    return laneByLane([=](const WarpStep &step, unsigned lane) {
      step.out[0][lane] = of(textureOf(step, lane));
    });
  };
  if (name.has("level"))
    return {};
  if (name.hasAny({"width", "height", "depth", "array_size"}))
    return answer([axis = name.has("width")    ? 0
                          : name.has("height") ? 1
                                               : 2](const Texture &texture) {
      return texture.size[axis];
    });
  if (name.has("normalized_coords"))
    return answer([](const Texture &texture) {
      return texture.hasNormalisedCoordinates;
    });
  if (name.has("filter_mode"))
    return answer(
        [](const Texture &texture) { return texture.filtersLinearly; });
  if (name.has("num_mipmap_levels"))
    return answer([](const Texture &) { return 1; });
  return {};
}

} // namespace

std::optional<Geometry> Geometry::of(const Mnemonic &name,
                                     const Program::ExactForm &form) {
  const bool isCube = name.hasAny({"cube", "acube"});
  const Geometry geometry{name.hasAny({"1d", "a1d"})   ? 1U
                          : name.hasAny({"2d", "a2d"}) ? 2U
                          : name.has("3d") || isCube   ? 3U
                                                       : 0U,
                          name.hasAny({"a1d", "a2d", "acube"}), isCube};
  // Three coordinates come as a vector of four.
  const unsigned coordinates =
      std::bit_ceil(geometry.axes + (geometry.isLayered ? 1 : 0));
  if (geometry.axes == 0 || form.widths.empty() ||
      (form.widths[0] != 1 + coordinates && form.widths[0] != 1 + 4))
    return std::nullopt;
  return geometry;
}

const Texture &textureOf(const WarpStep &step, unsigned lane) {
  const auto &texture = *reinterpret_cast<const Texture *>(
      step.block.memory.reach(aligned(step.in[0][lane], alignof(Texture)),
                              sizeof(Texture), Use::Read, step.thread(lane)));
  if (texture.channels - 1U >= 4 || texture.channelBytes - 1U >= 4)
    throw Fault{Fault::Kind::IllegalAddress,
                "it uses a texture or surface object that does not exist"};
  return texture;
}

} // namespace tiles

Decoded decodeTexture(const Program::ExactForm &form,
                      std::span<const Type> operands) {
  const Mnemonic name(form.name);
  if (operands.empty())
    return {};
  if (name.is({"txq", "suq"}))
    return form.results == 1 ? tiles::textureQuery(name) : Decoded{};
  return name.is({"tex", "tld4"}) ? tiles::textureFetch(name, form)
                                  : tiles::decodeSurface(name, form);
}

} // namespace gpufeat::emulator
