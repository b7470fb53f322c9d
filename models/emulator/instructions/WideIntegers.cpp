// Integers of up to 128 bits, which LLVM has and PTX lacks. An instruction is
// named "wide.OPERATION.BITS", with the bits of its operands. A value takes
// one word, or two with the low one first.
#include "models/base/Lookup.h"
#include "models/emulator/instructions/Scalars.h"

#include <charconv>
#include <cmath>

namespace gpufeat::emulator {
namespace {

using Wide = __uint128_t;

/// An operand, read both ways.
struct WideOperand {
  Wide u;
  __int128_t s;

  Word low() const { return static_cast<Word>(u); }
  Word high() const { return static_cast<Word>(u >> 64); }
};

Wide wideOfReal(double value) {
  if (std::isnan(value) || std::abs(value) >= 0x1p128)
    return 0;
  const auto magnitude = static_cast<Wide>(std::abs(value));
  return value < 0 ? -magnitude : magnitude;
}

} // namespace

Decoded decodeWideInteger(const Program::ExactForm &form,
                          std::span<const Type>) {
  const Mnemonic name(form.name);
  unsigned bits = 0;
  std::from_chars(name.words.back().begin(), name.words.back().end(), bits);
  if (name.words.size() != 3 || bits == 0 || bits > 128 ||
      form.widths.empty() || form.results > 2)
    return {};
  // The names are LLVM's. What it leaves undefined gives 0.
#define WIDE(word, expression)                                                 \
  {                                                                            \
    word, []([[maybe_unused]] WideOperand a, [[maybe_unused]] WideOperand b) { \
      return static_cast<Wide>(expression);                                    \
    }                                                                          \
  }
  const auto function = lookUp<Wide (*)(WideOperand, WideOperand)>(
      name.words[1],
      {WIDE("add", a.u + b.u),
       WIDE("sub", a.u - b.u),
       WIDE("mul", a.u * b.u),
       WIDE("udiv", b.u == 0 ? 0 : a.u / b.u),
       WIDE("urem", b.u == 0 ? 0 : a.u % b.u),
       WIDE("sdiv", b.s == 0    ? 0
                    : b.s == -1 ? -a.u
                                : a.s / b.s),
       WIDE("srem", b.s == 0 || b.s == -1 ? 0 : a.s % b.s),
       WIDE("shl", a.u << (b.u & 127)),
       WIDE("lshr", a.u >> (b.u & 127)),
       WIDE("ashr", a.s >> (b.u & 127)),
       WIDE("and", a.u & b.u),
       WIDE("or", a.u | b.u),
       WIDE("xor", a.u ^ b.u),
       WIDE("eq", a.u == b.u),
       WIDE("ne", a.u != b.u),
       WIDE("ult", a.u < b.u),
       WIDE("ule", a.u <= b.u),
       WIDE("ugt", a.u > b.u),
       WIDE("uge", a.u >= b.u),
       WIDE("slt", a.s < b.s),
       WIDE("sle", a.s <= b.s),
       WIDE("sgt", a.s > b.s),
       WIDE("sge", a.s >= b.s),
       WIDE("umin", std::min(a.u, b.u)),
       WIDE("umax", std::max(a.u, b.u)),
       WIDE("smin", std::min(a.s, b.s)),
       WIDE("smax", std::max(a.s, b.s)),
       WIDE("abs", a.s < 0 ? -a.u : a.u),
       WIDE("sext", a.s),
       WIDE("ctpop", std::popcount(a.low()) + std::popcount(a.high())),
       WIDE("uitofp32", std::bit_cast<std::uint32_t>(static_cast<float>(a.u))),
       WIDE("sitofp32", std::bit_cast<std::uint32_t>(static_cast<float>(a.s))),
       WIDE("uitofp64", std::bit_cast<Word>(static_cast<double>(a.u))),
       WIDE("sitofp64", std::bit_cast<Word>(static_cast<double>(a.s))),
       WIDE("fp32toi", wideOfReal(toReal(a.low(), 32))),
       WIDE("fp64toi", wideOfReal(toReal(a.low(), 64)))});
#undef WIDE
  if (!function)
    return {};
  return {[function = *function, spare = 128 - bits,
           widths = form.widths](const WarpStep &step) {
    for (const unsigned lane : SetBits{step.lanes}) {
      const auto read = [&](std::size_t first, unsigned words) {
        const Wide high = words > 1 ? step.in[first + 1][lane] : 0;
        const Wide top = (high << 64 | step.in[first][lane]) << spare;
        return WideOperand{top >> spare, static_cast<__int128_t>(top) >> spare};
      };
      const Wide result =
          function(read(0, widths[0]),
                   read(step.in.size() - widths.back(), widths.back()));
      for (std::size_t at = 0; at < step.out.size(); ++at)
        step.out[at][lane] = static_cast<Word>(result >> 64 * at);
    }
  }};
}

} // namespace gpufeat::emulator
