#include "models/code/semantics/Exactness.h"

namespace gpufeat {
namespace {

/// Asynchronous work is done at once, so nothing is left to wait for.
bool onlyWaitsOrHints(const Mnemonic &name) {
  return name.is({"cp", "wgmma"}) &&
         name.hasAny({"fence", "commit", "commit_group", "wait", "wait_group",
                      "wait_all", "prefetch"});
}

/// Barrier 0 with all the block's threads, as `__syncthreads` has it.
bool isPlainBarrier(const Builder &b, const PtxOperation &op) {
  return op.name.is({"barrier0"}) ||
         (!op.name.hasAny({"warp", "arrive", "cluster"}) &&
          op.operands.size() == (op.name.has("red") ? 2 : 1) &&
          b.constantOf(op.operands[0]) == 0);
}

bool needsMemory(const Builder &b, const PtxOperation &op) {
  const Mnemonic &name = op.name;
  if (name.is({"bar", "barrier", "barrier0"}))
    return !isPlainBarrier(b, op);
  if (name.is({"st"}))
    return name.hasAny({"async", "bulk"});
  if (name.is({"wmma"}))
    return !name.has("mma");
  return name.is({"atom", "atomic", "red", "mbarrier", "cp", "tensormap",
                  "sust", "sured", "suld", "ldmatrix", "stmatrix", "wgmma",
                  "tcgen05"});
}

bool needsValues(const PtxOperation &op) {
  const Mnemonic &name = op.name;
  const std::string_view first = name.words[0];
  if (name.is({"ld", "ldu", "ldg", "st", "mov", "selp", "shfl"}))
    return false;
  if (name.is({"isspacep"}))
    return !name.hasAny({"local", "cluster", "shared::cluster"});
  const bool isVideo = first.starts_with('v') && first != "vote";
  // As in f2h, f2bf16 and ff2f16x2.
  const bool isSmallIntrinsic =
      op.isIntrinsic() &&
      (first == "f2h" || first.find("f16") != first.npos || first == "f2tf32");
  return isVideo || isSmallIntrinsic || name.hasSmallFloat() ||
         name.is({"mma", "wmma", "movmatrix", "tex", "tld4", "mapa",
                  "getctarank", "redux", "match", "fns", "dp4a", "dp2a",
                  "idp4a", "idp2a"}) ||
         name.hasAny(
             {"s16x2", "u16x2", "s8x4", "u8x4", "pack", "NaN", "xorsign"}) ||
         (name.is({"fmin", "fmax"}) && name.has("nan")) ||
         (name.is({"min", "max"}) && name.has("abs")) ||
         (name.is({"testp"}) && name.hasAny({"normal", "subnormal"})) ||
         (name.is({"prmt"}) &&
          name.hasAny({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"})) ||
         (name.is({"add", "sub", "mad", "mad24"}) && name.has("sat") &&
          name.has("s32"));
}

} // namespace

Exactness exactnessOf(const Builder &b, const PtxOperation &op) {
  return onlyWaitsOrHints(op.name) ? Exactness::SpelledOut
         : needsMemory(b, op)      ? Exactness::Memory
         : needsValues(op)         ? Exactness::Pure
                                   : Exactness::SpelledOut;
}

} // namespace gpufeat
