// Gives a nest one counter, which each thread starts at its own position, and
// works the source's counters out of it. Reductions get their shuffles.
#include "plugin/openacc/Partition.h"

#include "plugin/openacc/Outline.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace gpufeat::openacc {
namespace {

using llvm::cast;
using llvm::dyn_cast;
using llvm::Value;
using offload::Mapping;
namespace intrinsics = llvm::Intrinsic;

constexpr unsigned kWarpLanes = 32;

/// All that is needed of the analyses, taken before anything changes.
struct Dimension {
  struct Counter {
    llvm::PHINode *phi;
    llvm::TrackingVH<Value> step;
  };

  llvm::BasicBlock *preheader, *header, *latch;
  llvm::TrackingVH<Value> trips;
  bool goesOnIfTrue;
  std::vector<Counter> counters;

  llvm::BranchInst &test() const {
    return cast<llvm::BranchInst>(*header->getTerminator());
  }
  void goOnWhile(Value *condition) const {
    test().setCondition(goesOnIfTrue
                            ? condition
                            : llvm::IRBuilder<>(&test()).CreateNot(condition));
  }
};

Dimension describe(llvm::Loop &loop, const llvm::Loop &outermost,
                   llvm::ScalarEvolution &evolution,
                   llvm::SCEVExpander &expander) {
  const auto expand = [&](const llvm::SCEV *value) {
    return expander.expandCodeFor(
        value, value->getType(), outermost.getLoopPreheader()->getTerminator());
  };
  llvm::BasicBlock *header = loop.getHeader();
  Dimension dimension{loop.getLoopPreheader(), header, loop.getLoopLatch(),
                      expand(evolution.getExitCount(&loop, header)),
                      loop.contains(header->getTerminator()->getSuccessor(0))};
  for (llvm::PHINode &phi : header->phis())
    if (evolution.isSCEVable(phi.getType()))
      if (const auto *line =
              dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(&phi));
          line && line->isAffine() && line->getLoop() == &loop &&
          evolution.isLoopInvariant(line->getOperand(1), &outermost))
        dimension.counters.push_back({&phi, expand(line->getOperand(1))});
  return dimension;
}

class NestRewriter {
public:
  NestRewriter(const Nest &nest, Mapping mapping,
               llvm::ScalarEvolution &evolution, llvm::SCEVExpander &expander)
      : nest(nest), mapping(mapping),
        reductions(reductionsOf(*nest.loops[0], evolution)) {
    for (llvm::Loop *loop : nest.loops)
      dimensions.push_back(
          describe(*loop, *nest.loops[0], evolution, expander));
    const llvm::DebugLoc start = nest.loops[0]->getStartLoc();
    line = start ? start.getLine() : 0;
  }

  GangNest summary() const {
    return {line, static_cast<unsigned>(dimensions.size()), nest.levels,
            !reductions.empty()};
  }

  void dealOutIterations() {
    const Dimension &outer = dimensions[0];
    llvm::IRBuilder<> builder(outer.preheader->getTerminator());
    builder.SetCurrentDebugLocation(outer.test().getDebugLoc());
    type = dimensions.size() > 1 ||
                   outer.trips->getType()->getIntegerBitWidth() > 32
               ? builder.getInt64Ty()
               : builder.getInt32Ty();
    // The digits of the counter, outermost first: tiles, then their elements.
    std::vector<Value *> digits, trips;
    for (const auto [index, dimension] : llvm::enumerate(dimensions))
      digits.push_back(roundedUp(
          builder,
          trips.emplace_back(builder.CreateZExtOrTrunc(dimension.trips, type)),
          tile(index)));
    for (std::size_t i = 0; !nest.tiles.empty() && i < dimensions.size(); ++i)
      digits.push_back(tile(i));
    Value *total = number(1);
    for (Value *digit : digits)
      total = builder.CreateNSWMul(total, digit);

    Value *rest = addCounter(builder, total);
    std::vector<Value *> positions(digits.size());
    for (std::size_t i = digits.size() - 1; i > 0; --i) {
      Value *quotient =
          builder.CreateUDiv(rest, builder.CreateBinaryIntrinsic(
                                       intrinsics::umax, digits[i], number(1)));
      positions[i] =
          builder.CreateSub(rest, builder.CreateMul(quotient, digits[i]));
      rest = quotient;
    }
    positions[0] = rest;
    for (const auto [index, dimension] : llvm::enumerate(dimensions)) {
      Value *position = positions[index];
      if (!nest.tiles.empty())
        position = builder.CreateBinaryIntrinsic(
            intrinsics::umin,
            builder.CreateAdd(builder.CreateMul(position, tile(index)),
                              positions[dimensions.size() + index]),
            builder.CreateSub(trips[index], number(1)));
      if (index > 0)
        runOnce(dimension);
      moveCounters(dimension, position, index > 0 ? nullptr : &builder);
    }
  }

  /// This splits blocks, and so comes after all nests have their counters.
  void joinThreads() const {
    const Dimension &outer = dimensions[0];
    llvm::BasicBlock *exit = outer.test().getSuccessor(outer.goesOnIfTrue);
    llvm::Instruction &next = *exit->getFirstInsertionPt();
    llvm::IRBuilder<> builder(&next);
    builder.SetCurrentDebugLocation(outer.test().getDebugLoc());
    std::vector<Value *> totals;
    for (llvm::PHINode &result : exit->phis())
      if (llvm::is_contained(reductions,
                             result.getIncomingValueForBlock(outer.header))) {
        const auto uses =
            llvm::to_vector(llvm::make_pointer_range(result.uses()));
        Value *total = totals.emplace_back(
            nest.levels & Vector ? sumOverWarp(builder, &result) : &result);
        for (llvm::Use *use : uses)
          use->set(total);
      }
    const bool spansWarps = nest.levels & Worker || mapping == Mapping::Nvhpc;
    if (spansWarps && !(nest.outerLevels & Worker) &&
        (nest.levels & Gang ? !totals.empty() : true))
      builder.CreateIntrinsic(intrinsics::nvvm_barrier_cta_sync_aligned_all,
                              builder.getInt32(0));
    if (nest.levels & Gang)
      for (Value *total : totals)
        if (total->getType()->getScalarSizeInBits() >= 32)
          storeResult(*total, next, /*adding=*/true);
  }

private:
  Value *number(std::uint64_t value) const {
    return llvm::ConstantInt::get(type, value);
  }
  Value *tile(std::size_t index) const {
    return number(index < nest.tiles.size() ? nest.tiles[index] : 1);
  }
  Value *roundedUp(llvm::IRBuilder<> &builder, Value *value,
                   Value *unit) const {
    return builder.CreateUDiv(
        builder.CreateAdd(value, builder.CreateSub(unit, number(1))), unit);
  }

  /// Leaves `builder` in the loop's header, behind the counter.
  Value *addCounter(llvm::IRBuilder<> &builder, Value *total) const {
    const auto read = [&](intrinsics::ID id) {
      return builder.CreateZExt(builder.CreateIntrinsic(id, {}), type);
    };
    Value *first = number(0), *stride = number(1), *limit = total;
    const auto addLevel = [&](intrinsics::ID position, intrinsics::ID size) {
      first = builder.CreateNSWAdd(
          first, builder.CreateNSWMul(read(position), stride));
      stride = builder.CreateNSWMul(stride, read(size));
    };
    if (nest.levels & Vector)
      addLevel(intrinsics::nvvm_read_ptx_sreg_tid_x,
               intrinsics::nvvm_read_ptx_sreg_ntid_x);
    if (nest.levels & Worker)
      addLevel(intrinsics::nvvm_read_ptx_sreg_tid_y,
               intrinsics::nvvm_read_ptx_sreg_ntid_y);
    if (nest.levels & Gang && mapping == Mapping::Nvhpc) {
      addLevel(intrinsics::nvvm_read_ptx_sreg_ctaid_x,
               intrinsics::nvvm_read_ptx_sreg_nctaid_x);
    } else if (nest.levels & Gang) {
      // GCC gives each gang one run of iterations.
      Value *span = builder.CreateMul(
          stride,
          roundedUp(
              builder, total,
              builder.CreateMul(
                  stride, read(intrinsics::nvvm_read_ptx_sreg_nctaid_x))));
      Value *start =
          builder.CreateMul(span, read(intrinsics::nvvm_read_ptx_sreg_ctaid_x));
      first = builder.CreateAdd(first, start);
      limit = builder.CreateBinaryIntrinsic(intrinsics::umin, total,
                                            builder.CreateAdd(start, span));
    }
    const Dimension &outer = dimensions[0];
    llvm::PHINode *counter =
        llvm::PHINode::Create(type, 2, "", outer.header->begin());
    counter->addIncoming(first, outer.preheader);
    counter->addIncoming(llvm::IRBuilder<>(outer.latch->getTerminator())
                             .CreateNUWAdd(counter, stride),
                         outer.latch);
    builder.SetInsertPoint(outer.header, outer.header->getFirstInsertionPt());
    builder.SetCurrentDebugLocation(outer.test().getDebugLoc());
    outer.goOnWhile(builder.CreateICmpULT(counter, limit));
    return counter;
  }

  static void runOnce(const Dimension &dimension) {
    llvm::IRBuilder<> builder(&dimension.header->front());
    llvm::PHINode *isFirst = builder.CreatePHI(builder.getInt1Ty(), 2);
    isFirst->addIncoming(builder.getTrue(), dimension.preheader);
    isFirst->addIncoming(builder.getFalse(), dimension.latch);
    dimension.goOnWhile(isFirst);
  }

  /// Writes through `builder`, or at the top of the loop where that is null.
  static void moveCounters(const Dimension &dimension, Value *position,
                           llvm::IRBuilder<> *builder) {
    llvm::IRBuilder<> own(&*dimension.header->getFirstInsertionPt());
    llvm::IRBuilder<> &out = builder ? *builder : own;
    for (const auto &[phi, step] : dimension.counters) {
      Value *start = phi->getIncomingValueForBlock(dimension.preheader);
      Value *distance = out.CreateNSWMul(
          out.CreateZExtOrTrunc(position, step->getType()), step);
      phi->replaceAllUsesWith(start->getType()->isPointerTy()
                                  ? out.CreateInBoundsPtrAdd(start, distance)
                                  : out.CreateNSWAdd(start, distance));
    }
  }

  static Value *sumOverWarp(llvm::IRBuilder<> &builder, Value *value) {
    llvm::Type *type = value->getType();
    const unsigned bits = type->getScalarSizeInBits();
    llvm::Type *word = builder.getInt32Ty(), *whole = builder.getIntNTy(bits);
    for (unsigned distance = kWarpLanes / 2; distance > 0; distance /= 2) {
      Value *other = llvm::ConstantInt::get(whole, 0);
      for (unsigned shift = 0; shift < bits; shift += 32) {
        Value *part = builder.CreateIntrinsic(
            intrinsics::nvvm_shfl_sync_bfly_i32,
            {builder.getInt32(~0U),
             builder.CreateZExtOrTrunc(
                 builder.CreateLShr(builder.CreateBitCast(value, whole), shift),
                 word),
             builder.getInt32(distance), builder.getInt32(kWarpLanes - 1)});
        other = builder.CreateOr(
            other,
            builder.CreateShl(builder.CreateZExtOrTrunc(part, whole), shift));
      }
      other = builder.CreateBitCast(other, type);
      value = type->isIntegerTy() ? builder.CreateAdd(value, other)
                                  : builder.CreateFAdd(value, other);
    }
    return value;
  }

  const Nest &nest;
  Mapping mapping;
  std::vector<llvm::PHINode *> reductions;
  std::vector<Dimension> dimensions;
  llvm::Type *type = nullptr;
  unsigned line = 0;
};

/// GCC unrolls only short loops of a fixed length, and then whole.
void forbidUnrolling(const std::vector<Nest> &nests, llvm::LoopInfo &loops,
                     llvm::ScalarEvolution &evolution, Mapping mapping) {
  constexpr unsigned kMaxPeeledTrips = 16;
  const auto forbid = [](llvm::Loop *loop) { loop->setLoopAlreadyUnrolled(); };
  for (llvm::Loop *loop : loops.getLoopsInPreorder()) {
    const unsigned trips = evolution.getSmallConstantTripCount(loop);
    const bool collapsed = llvm::any_of(nests, [&](const Nest &nest) {
      return llvm::is_contained(llvm::drop_begin(nest.loops), loop);
    });
    if (mapping == Mapping::Gcc && !collapsed &&
        (trips == 0 || trips > kMaxPeeledTrips + 1))
      forbid(loop);
  }
  // A thread seldom has more than one iteration of a loop that gangs share.
  for (const Nest &nest : nests)
    if (nest.levels & Gang)
      forbid(nest.loops[0]);
}

} // namespace

Schedule partition(llvm::Function &kernel, const std::vector<Nest> &nests,
                   Mapping mapping, llvm::FunctionAnalysisManager &analyses) {
  auto &evolution = analyses.getResult<llvm::ScalarEvolutionAnalysis>(kernel);
  forbidUnrolling(nests, analyses.getResult<llvm::LoopAnalysis>(kernel),
                  evolution, mapping);
  std::vector<NestRewriter> rewriters;
  {
    llvm::SCEVExpander expander(evolution, "trips");
    // An inner loop's length may add a counter to the loops around it.
    for (const Nest &nest : llvm::reverse(nests))
      rewriters.emplace_back(nest, mapping, evolution, expander);
  }
  analyses.clear();
  Schedule schedule;
  for (NestRewriter &rewriter : llvm::reverse(rewriters)) {
    rewriter.dealOutIterations();
    schedule.levels |= rewriter.summary().levels;
    if (rewriter.summary().levels & Gang)
      schedule.nests.push_back(rewriter.summary());
  }
  for (const NestRewriter &rewriter : rewriters)
    rewriter.joinThreads();
  return schedule;
}

} // namespace gpufeat::openacc
