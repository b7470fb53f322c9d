// PTX's special registers, in terms of the few that a launch sets.
#include "models/base/Lookup.h"
#include "models/code/semantics/PtxOperation.h"

#include <algorithm>

namespace gpufeat {
namespace {

using enum SpecialRegister;

ValueId along(Builder &b, SpecialRegister x, unsigned axis) {
  return b.special(static_cast<SpecialRegister>(static_cast<int>(x) + axis));
}

/// A block's place in its cluster, or with `Op::UDiv` the cluster's in the
/// grid.
ValueId byCluster(Builder &b, Op op, SpecialRegister x, unsigned axis) {
  const ValueId whole = along(b, x, axis);
  return b.spell(op, {whole, along(b, ClusterSizeX, axis)});
}

ValueId rankInCluster(Builder &b) {
  ValueId rank = b.word(0);
  for (unsigned axis = 3; axis-- > 0;) {
    const ValueId before =
        b.spell(Op::Mul, {rank, along(b, ClusterSizeX, axis)});
    rank = b.spell(Op::Add, {before, byCluster(b, Op::URem, BlockX, axis)});
  }
  return rank;
}

ValueId blocksInCluster(Builder &b) {
  ValueId blocks = b.special(ClusterSizeX);
  for (unsigned axis = 1; axis < 3; ++axis)
    blocks = b.spell(Op::Mul, {blocks, along(b, ClusterSizeX, axis)});
  return blocks;
}

/// `relation` is "eq", "lt" and so on.
ValueId laneMask(Builder &b, std::string_view relation) {
  const std::uint32_t seed = relation == "eq" || relation == "lt" ? 1
                             : relation == "le"                   ? 2
                             : relation == "ge"                   ? ~0U
                                                                  : ~1U;
  const ValueId first = b.word(seed);
  const ValueId mask = b.spell(Op::Shl, {first, b.special(Lane)});
  return relation.starts_with('l') ? b.spell(Op::Sub, {mask, b.word(1)}) : mask;
}

std::optional<ValueId> modelledRegister(Builder &b, std::string_view name) {
  constexpr unsigned kLanes = 32, kMostWarps = 64;
  // The intrinsics have dots where the registers have underscores.
  std::string spelling(name);
  const unsigned axis = name.ends_with(".y") ? 1 : name.ends_with(".z") ? 2 : 0;
  if (axis != 0 || name.ends_with(".x"))
    spelling.resize(name.size() - 2);
  std::ranges::replace(spelling, '.', '_');
  const std::string_view stem = spelling;
  if (const auto set =
          lookUp<SpecialRegister>(stem, {{"tid", ThreadX},
                                         {"ntid", BlockSizeX},
                                         {"ctaid", BlockX},
                                         {"nctaid", GridSizeX},
                                         {"cluster_nctaid", ClusterSizeX}}))
    return along(b, *set, axis);
  if (const auto set = lookUp<SpecialRegister>(
          stem, {{"laneid", Lane},
                 {"warpid", Warp},
                 {"dynamic_smem_size", DynamicSharedBytes},
                 {"clock", Clock},
                 {"clock64", Clock},
                 {"globaltimer", Clock},
                 {"globaltimer_lo", Clock}}))
    return b.special(*set);
  // Where the driver's part of shared memory lies, which groups of threads meet
  // in.
  if (stem.starts_with("reserved_smem_offset"))
    return b.word(0);
  if (stem == "cluster_ctaid")
    return byCluster(b, Op::URem, BlockX, axis);
  if (stem == "clusterid" || stem == "nclusterid")
    return byCluster(b, Op::UDiv, stem == "clusterid" ? BlockX : GridSizeX,
                     axis);
  if (stem == "cluster_ctarank")
    return rankInCluster(b);
  if (stem == "cluster_nctarank")
    return blocksInCluster(b);
  if (stem == "is_explicit_cluster") {
    const ValueId blocks = blocksInCluster(b);
    return b.compare(blocks, Greater, b.word(1), Free);
  }
  if (stem.starts_with("lanemask_"))
    return laneMask(b, stem.substr(stem.find('_') + 1));
  // A barrier over the grid traps unless the driver has put an address into the
  // environment registers.
  if (stem.starts_with("envreg"))
    return b.word(1);
  // Each block is run as if it were alone, on the only multiprocessor.
  if (const auto fixed = lookUp<unsigned>(stem, {{"warpsize", kLanes},
                                                 {"WARP_SZ", kLanes},
                                                 {"nwarpid", kMostWarps},
                                                 {"smid", 0},
                                                 {"nsmid", 1},
                                                 {"gridid", 0},
                                                 {"clock_hi", 0},
                                                 {"globaltimer_hi", 0}}))
    return b.word(*fixed);
  return std::nullopt;
}

/// Whether `modelledRegister` only gives a stand-in for its value.
bool isFaked(std::string_view name) {
  return std::ranges::any_of(
      std::array{"clock", "globaltimer", "envreg", "smid", "nsmid", "gridid",
                 "reserved_smem"},
      [&](std::string_view stem) { return name.starts_with(stem); });
}

} // namespace

bool isPtxRegister(std::string_view name) {
  Program unused;
  Builder trial(unused);
  for (const std::string_view unknown :
       {"pm", "reserved_smem", "total_smem", "aggr_smem", "current_graph"})
    if (name.starts_with(unknown))
      return true;
  return modelledRegister(trial, name).has_value();
}

ValueId lowerPtxRegister(Builder &b, std::string_view name) {
  const std::string spelling = "%" + std::string(name);
  if (!isFaked(name))
    if (const auto value = modelledRegister(b, name))
      return *value;
  const ValueId exact = b.beginExact(spelling, {}, 1, false);
  const auto value = modelledRegister(b, name);
  if (!value)
    b.unmodelled(spelling);
  const bool isWide =
      name == "clock64" || name == "globaltimer" || name == "gridid";
  return b.endExact(exact, {b.cast(value ? *value : b.word(0),
                                   isWide ? kDoubleWord : kWord)})[0];
}

} // namespace gpufeat
