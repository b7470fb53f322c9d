// Which family each instruction belongs to.
#include "models/base/Text.h"
#include "models/code/semantics/PtxOperation.h"
#include "models/emulator/instructions/Families.h"

#include <numeric>

namespace gpufeat::emulator {
namespace {

/// By the first word of the name.
constexpr std::pair<Decoder *, std::string_view> kDecoders[] = {
    {decodeFloat, "add sub mul fma div rem neg abs min max sqrt ex2 tanh"},
    {decodeInteger, "mad mad24 fns"},
    {decodeComparison, "set setp"},
    {decodeFloatClass, "testp"},
    {decodeConversion, "cvt"},
    {decodeDotProduct, "dp4a dp2a"},
    {decodePermutation, "prmt"},
    {decodeWideInteger, "wide"},
    {decodeWarp, "redux match"},
    {decodeAddress, "mapa getctarank isspacep"},
    {decodeAtomic, "atom red"},
    {decodeRuntimeCall, "call"},
    {decodeMatrix, "mma ldmatrix stmatrix movmatrix"},
    {decodeFragment, "wmma"},
    {decodeWarpGroup, "wgmma"},
    {decodeCopy, "cp st tensormap"},
    {decodeMemoryBarrier, "mbarrier"},
    {decodeTexture, "tex tld4 txq suld sust sured suq"}};

Decoder *decoderOf(const Mnemonic &name) {
  const std::string_view first = name.words[0];
  if (first.starts_with('%'))
    return decodeRegister;
  if (first.starts_with('v'))
    return decodeVideo;
  if (first == "red" && name.has("async"))
    return decodeCopy;
  if (name.has("pack") || (name.is({"add", "sub", "min", "max"}) &&
                           name.hasAny({"s32", "s16x2", "u16x2"})))
    return decodeInteger;
  for (const auto &[decoder, names] : kDecoders)
    if (std::ranges::count(splitWords(names, " "), first) != 0)
      return decoder;
  return nullptr;
}

} // namespace

Decoded decode(const Program::ExactForm &form, std::span<const Type> operands) {
  Decoder *decoder = decoderOf(Mnemonic(form.name));
  const bool fits = std::ranges::count(form.widths, 0U) == 0 &&
                    std::accumulate(form.widths.begin(), form.widths.end(),
                                    std::size_t{0}) == operands.size();
  return decoder && fits ? decoder(form, operands) : Decoded{};
}

} // namespace gpufeat::emulator
