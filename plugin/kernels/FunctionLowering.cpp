// A function's arguments, constants and control flow.
#include "models/base/Error.h"
#include "models/code/semantics/UnseenCalls.h"
#include "plugin/kernels/Lowering.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using llvm::BasicBlock;

namespace gpufeat {
namespace {

/// Reverse post-order, with the blocks of each loop drawn together.
std::vector<BasicBlock *> orderBlocks(llvm::Function &function,
                                      const llvm::LoopInfo &loops) {
  llvm::DenseMap<const llvm::Loop *, std::vector<BasicBlock *>> members;
  for (BasicBlock *block : llvm::ReversePostOrderTraversal(&function)) {
    const llvm::Loop *loop = loops.getLoopFor(block);
    members[loop].push_back(block);
    if (loops.isLoopHeader(block))
      members[loop->getParentLoop()].push_back(block);
  }
  std::vector<BasicBlock *> order;
  const auto append = [&](const auto &self, const llvm::Loop *loop) -> void {
    for (BasicBlock *block : members.find(loop)->second)
      if (loops.getLoopFor(block) == loop)
        order.push_back(block);
      else
        self(self, loops.getLoopFor(block));
  };
  append(append, nullptr);
  return order;
}

/// LLVM marks what it has unrolled as the source's own pragma does, and ptxas
/// heeds only the mark that forbids all unrolling.
bool forbidsUnrolling(const llvm::Loop &loop) {
  return llvm::getBooleanLoopAttribute(&loop, "llvm.loop.unroll.disable");
}

Leaving leavingAt(const llvm::Instruction &last) {
  if (!llvm::isa<llvm::UnreachableInst>(last))
    return Leaving::Return;
  const auto *call = dyn_cast_or_null<llvm::CallBase>(last.getPrevNode());
  return call && call->getCalledOperand()->getName() == "llvm.nvvm.exit"
             ? Leaving::Exit
             : Leaving::Trap;
}

} // namespace

Types FunctionLowering::typesOf(llvm::Type *type) const {
  Types types;
  for (const Leaf &leaf : leavesOf(type, program.layout))
    types.push_back(leaf.type);
  return types;
}

Values FunctionLowering::values(const llvm::Value *value) {
  if (const auto *fixed = dyn_cast<llvm::Constant>(value))
    return constant(*fixed);
  return lowered.lookup(value);
}

Values FunctionLowering::operandValues(
    llvm::iterator_range<const llvm::Use *> operands) {
  Values all;
  for (const llvm::Use &operand : operands)
    append(all, values(operand));
  return all;
}

Values FunctionLowering::constant(const llvm::Constant &constant) {
  if (llvm::isa<llvm::GlobalVariable>(constant)) {
    // Like a constant, it is set before the function runs.
    Values &address = lowered[&constant];
    if (address.empty())
      address = {b.emit(Op::Variable, Type::pointer(), {},
                        program.variable(constant))};
    return address;
  }
  if (const auto *alias = dyn_cast<llvm::GlobalAlias>(&constant))
    return values(alias->getAliasee());
  if (llvm::isa<llvm::Function>(constant))
    return {b.constant(Type::pointer(), functionAddress(constant.getName()))};
  if (llvm::isa<llvm::ConstantExpr>(constant))
    return instruction(constant);
  Values all;
  if (constant.getType()->isAggregateType() ||
      constant.getType()->isVectorTy()) {
    for (unsigned i = 0; const auto *element = constant.getAggregateElement(i);
         ++i)
      append(all, values(element));
    return all;
  }
  llvm::APInt bits(64, 0);
  if (const auto *integer = dyn_cast<llvm::ConstantInt>(&constant))
    bits = integer->getValue();
  else if (const auto *real = dyn_cast<llvm::ConstantFP>(&constant))
    bits = real->getValueAPF().bitcastToAPInt();
  for (const Type type : typesOf(constant.getType())) {
    all.push_back(b.constant(type, bits.zextOrTrunc(64).getZExtValue()));
    bits.lshrInPlace(std::min(64U, bits.getBitWidth()));
  }
  return all;
}

void FunctionLowering::lowerArguments() {
  unsigned position = 0;
  for (const llvm::Argument &argument : function.args()) {
    Values &all = lowered[&argument];
    const std::uint16_t flags =
        argument.hasNoAliasAttr() && argument.onlyReadsMemory() ? ReadOnly : 0;
    for (const Leaf &leaf : leavesOf(argument.getType(), program.layout))
      all.push_back(!isKernel
                        ? b.emit(Op::Parameter, leaf.type, {}, position++)
                        : b.emit(argument.hasByValAttr() ? Op::ArgumentAddress
                                                         : Op::Argument,
                                 leaf.type, {}, argument.getArgNo(),
                                 leaf.offset, flags));
  }
}

Function FunctionLowering::run() {
  if (function.isDeclaration())
    return standInFunction(program.program, function.getName(),
                           typesOf(function.getReturnType()));
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  const std::vector<BasicBlock *> order = orderBlocks(function, loops);
  llvm::DenseMap<const BasicBlock *, std::uint32_t> numbers;
  for (const BasicBlock *block : order)
    numbers.try_emplace(block, numbers.size());
  // Inline assembly may add blocks, so jumps get their targets last.
  std::vector<std::uint32_t> firstBlocks;
  Values jumps;

  // By phi, then by the number of the predecessor.
  llvm::DenseMap<const llvm::PHINode *, std::map<std::uint32_t, Values>> inputs;
  for (const BasicBlock *block : order) {
    firstBlocks.push_back(b.block);
    if (block->isEntryBlock())
      lowerArguments();
    for (const llvm::Instruction &each : *block) {
      if (const std::uint32_t known = program.location(each.getDebugLoc()))
        b.location = known;
      Values results;
      if (llvm::isa<llvm::PHINode>(each))
        for (const Type type : typesOf(each.getType()))
          results.push_back(b.emit(Op::Phi, type));
      else if (!each.isTerminator())
        results = instruction(each);
      if (!results.empty())
        lowered[&each] = std::move(results);
    }
    for (const BasicBlock *next : llvm::successors(block))
      for (const llvm::PHINode &phi : next->phis())
        inputs[&phi][numbers[block]] =
            values(phi.getIncomingValueForBlock(block));

    const llvm::Instruction *last = block->getTerminator();
    const auto *branch = dyn_cast<llvm::BranchInst>(last);
    if (!branch) {
      if (last->getNumSuccessors() != 0)
        throw Error("it has a '{}' instruction", last->getOpcodeName());
      b.emit(Op::Return, {}, operandValues(last->operands()),
             static_cast<int>(leavingAt(*last)));
      continue;
    }
    std::uint16_t flags = 0;
    if (const llvm::Loop *loop = loops.getLoopFor(block);
        loop && loop->isLoopLatch(block)) {
      flags = forbidsUnrolling(*loop) ? NoUnroll : 0;
      if (const std::uint32_t start = program.location(loop->getStartLoc()))
        b.location = start;
    }
    const std::uint32_t taken = numbers[branch->getSuccessor(0)];
    if (block->getUniqueSuccessor())
      b.emit(Op::Jump, {}, {}, taken, 0, flags);
    else
      b.emit(Op::Branch, {}, {scalar(branch->getCondition())}, taken,
             numbers[branch->getSuccessor(1)], flags);
    jumps.push_back(b.code.size() - 1);
  }

  for (const ValueId id : jumps) {
    Instruction &jump = b.code[id];
    jump.immediate = firstBlocks[jump.immediate];
    jump.size = firstBlocks[jump.size];
  }
  for (const auto &[phi, byPredecessor] : inputs)
    for (const auto &[predecessor, incoming] : byPredecessor)
      for (const auto [id, value] : llvm::zip(lowered[phi], incoming))
        b.code[id].operands.push_back(value);
  return std::move(b.code);
}

} // namespace gpufeat
