// The video instructions. A scalar one (vadd) works on a byte, a half or all of
// each operand; a SIMD one (vadd2, vadd4) on each half or byte. The name ends
// in the operands' selectors: "vadd4.u32.u32.u32.d=b10.a=b3210".
#include "models/base/Lookup.h"
#include "models/emulator/instructions/Scalars.h"

namespace gpufeat::emulator {
namespace {

enum class VideoOp : std::uint8_t {
  None,
  Add,
  Sub,
  Average,
  Distance,
  Min,
  Max,
  Shl,
  Shr,
  Set
};

VideoOp videoOp(std::string_view word) {
  using enum VideoOp;
  return lookUp<VideoOp>(word, {{"add", Add},
                                {"sub", Sub},
                                {"avrg", Average},
                                {"absdiff", Distance},
                                {"min", Min},
                                {"max", Max},
                                {"shl", Shl},
                                {"shr", Shr},
                                {"set", Set}})
      .value_or(None);
}

/// The parts of a register that an operand stands for.
struct VideoParts {
  NumberType type;
  std::vector<unsigned> indices; ///< From the lowest element up.
};

/// Without a selector, `count` elements from `first` on.
VideoParts videoParts(const Mnemonic &name, std::string_view prefix,
                      NumberType type, unsigned count, unsigned first) {
  VideoParts parts{{type.kind, 32 / count}};
  for (const std::string_view word : name.words)
    if (word.starts_with(prefix) && word.size() > prefix.size()) {
      parts.type.bits = word[prefix.size()] == 'b' ? 8 : 16;
      for (const char digit : word.substr(prefix.size() + 1))
        parts.indices.insert(parts.indices.begin(),
                             digit % (64 / parts.type.bits));
    }
  for (unsigned at = 0; at < count && !name.hasPrefix(prefix); ++at)
    parts.indices.push_back(first + at);
  return parts;
}

struct VideoInstruction {
  VideoOp first, second; ///< The second combines the result with c.
  VideoParts d, a, b;
  unsigned relations;
  bool isSimd, saturates, wraps;

  std::int64_t apply(VideoOp op, std::int64_t x, std::int64_t y) const {
    const std::int64_t shift = wraps ? y & 31 : std::min<std::int64_t>(y, 32);
    switch (op) {
    case VideoOp::Add:
      return x + y;
    case VideoOp::Sub:
      return x - y;
    case VideoOp::Average:
      return (x + y + (x + y >= 0 ? 1 : 0)) >> 1;
    case VideoOp::Distance:
      return std::abs(x - y);
    case VideoOp::Min:
      return std::min(x, y);
    case VideoOp::Max:
      return std::max(x, y);
    case VideoOp::Shl: // The intermediate result has 34 bits.
      return signExtend(static_cast<Word>(x) << (shift & 63), 34);
    case VideoOp::Shr:
      return x >> (shift & 63);
    default:
      return ((x == y ? Equal : x > y ? Greater : Less) & relations) != 0;
    }
  }

  Word operator()(Word left, Word right, Word c) const {
    const Word both = right << 32 | left;
    for (const unsigned place : d.indices) {
      const unsigned at = isSimd ? place : 0;
      std::int64_t value =
          apply(first, a.type.element(both, a.indices[at]),
                b.type.element(isSimd ? both : right, b.indices[at]));
      value = saturates ? d.type.clamp(value) : value;
      const unsigned shift = place * d.type.bits;
      c = second != VideoOp::None
              ? apply(second, value, NumberType{d.type.kind}.element(c))
              : (c & ~(d.type.mask() << shift)) | (value & d.type.mask())
                                                      << shift;
    }
    return c;
  }
};

} // namespace

Decoded decodeVideo(const Program::ExactForm &form,
                    std::span<const Type> operands) {
  const Mnemonic name(form.name);
  std::string_view bare = form.name;
  while (bare.find('=') != std::string_view::npos)
    bare = bare.substr(0, std::min(bare.rfind('.'), bare.size() - 1));
  auto types = numberTypes(Mnemonic(bare),
                           "sat clamp wrap add min max eq ne lt le gt ge");
  std::string_view stem = name.words[0].substr(1);
  const unsigned count = stem.ends_with('4') ? 4 : stem.ends_with('2') ? 2 : 1;
  stem.remove_suffix(count > 1 ? 1 : 0);
  // A comparison names no type for its result.
  if (stem == "set")
    types.insert(types.begin(), NumberType{});
  if (types.size() != 3 || videoOp(stem) == VideoOp::None ||
      operands.size() < 2 || form.results != 1)
    return {};
  const VideoInstruction video{
      .first = videoOp(stem),
      .second = videoOp(Mnemonic(bare).words.back()),
      .d = videoParts(name, "d=", types[0], count, 0),
      .a = videoParts(name, "a=", types[1], count, 0),
      .b = videoParts(name, "b=", types[2], count, count > 1 ? count : 0),
      .relations = name.relation(),
      .isSimd = count > 1,
      .saturates = name.has("sat"),
      .wraps = name.has("wrap")};
  const bool fits =
      video.a.indices.size() == count && video.b.indices.size() == count &&
      std::ranges::all_of(video.d.indices, [&](unsigned place) {
        return place < (count > 1 ? count : 32 / video.d.type.bits);
      });
  return fits ? lanewise(video) : Decoded{};
}

} // namespace gpufeat::emulator
