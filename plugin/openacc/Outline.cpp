// Outlines in two steps, so that a size behind `this`, a reference or an
// accessor becomes a parameter just as a local variable does.
#include "plugin/openacc/Outline.h"

#include "plugin/host/HostCode.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include <set>

namespace gpufeat::openacc {
namespace {

using clang::QualType;
using clang::VarDecl;
using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;
using Variables = llvm::SetVector<const VarDecl *>;

const VarDecl *variableIn(const llvm::Metadata *pointer) {
  return dyn_cast<VarDecl>(std::bit_cast<const clang::Decl *>(
      llvm::mdconst::extract<llvm::ConstantInt>(pointer)->getZExtValue()));
}

const VarDecl *variableOf(const clang::Expr *expression) {
  const auto *name = dyn_cast<clang::DeclRefExpr>(expression->IgnoreParens());
  return name ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
}

/// `x += y`, or `x = fmax(x, y)`.
bool updatesItself(const clang::BinaryOperator &assignment) {
  bool readsTarget = assignment.isCompoundAssignmentOp();
  sites::forEachStatement(assignment.getRHS(), [&](const clang::Stmt &part) {
    const auto *name = dyn_cast<clang::DeclRefExpr>(&part);
    readsTarget |= name && name->getDecl() == variableOf(assignment.getLHS());
  });
  return readsTarget;
}

/// Which variables belong to a region, and which scalars it gives back.
struct Sharing {
  Variables own, results;

  Sharing(const Construct &region, const Directives &directives) {
    addClauses(region, region);
    sites::forEachStatement(region.body, [&](const clang::Stmt &part) {
      if (const auto *declarations = dyn_cast<clang::DeclStmt>(&part))
        for (const clang::Decl *declaration : declarations->decls())
          own.insert(dyn_cast<VarDecl>(declaration));
      else if (const auto inner = constructOf(part, directives))
        addClauses(*inner, region);
      else if (const auto *binary = dyn_cast<clang::BinaryOperator>(&part);
               binary && binary->isAssignmentOp())
        (updatesItself(*binary) ? accumulated : assigned)
            .insert(variableOf(binary->getLHS()));
      else if (const auto *unary = dyn_cast<clang::UnaryOperator>(&part);
               unary && unary->isIncrementDecrementOp())
        accumulated.insert(variableOf(unary->getSubExpr()));
    });
    // NVHPC finds a reduction without its clause.
    accumulated.set_subtract(assigned);
    results.insert_range(accumulated);
    for (const VarDecl *variable : listed)
      if (assigned.contains(variable))
        results.insert(variable);
    results.remove_if([&](const VarDecl *variable) {
      return !variable || own.contains(variable) ||
             !variable->getType().getNonReferenceType()->isArithmeticType();
    });
  }

private:
  void addClauses(const Construct &construct, const Construct &region) {
    const bool outermost = construct.marker == region.marker ||
                           (!innerLoops.contains(construct.marker) &&
                            construct.directive->hasLoop);
    for (const ListItem &item : construct.directive->items) {
      const VarDecl *variable = variableOf(construct.operand(item.base));
      if (item.clause == DataClause::Private)
        own.insert(variable);
      else if (item.clause == DataClause::Reduction && outermost)
        results.insert(variable);
      else if (item.clause < DataClause::Private)
        listed.insert(variable);
    }
    if (construct.directive->hasLoop && !construct.directive->sequential)
      sites::forEachStatement(construct.body, [&](const clang::Stmt &part) {
        if (sites::isDirective(part))
          innerLoops.insert(&part);
      });
  }

  Variables assigned, accumulated, listed;
  llvm::DenseSet<const clang::Stmt *> innerLoops;
};

/// The global behind an address, and the offset from it.
std::pair<llvm::GlobalVariable *, std::int64_t>
baseOf(llvm::Value *address, const llvm::DataLayout &layout) {
  llvm::APInt offset(64, 0);
  llvm::Value *base =
      address->stripAndAccumulateConstantOffsets(layout, offset, true);
  return {dyn_cast<llvm::GlobalVariable>(base), offset.getSExtValue()};
}

Input loading(Input input, const sites::Field &field, QualType object) {
  input.name += input.name.empty() && !field.path.empty() ? field.path.substr(1)
                                                          : field.path;
  input.loads.push_back({field.offset, field.type, object});
  input.isPointer = field.type == Scalar::Pointer;
  input.declared = field.declared;
  return input;
}

} // namespace

/// Gives a region's copy what it uses of the function around it.
class Outliner::Copier {
public:
  Copier(Outliner &outliner, const clang::FunctionDecl &function,
         const Sharing &sharing, llvm::Instruction &start,
         llvm::BasicBlock &end)
      : outliner(outliner), function(function), sharing(sharing),
        builder(&start), end(end) {}

  llvm::ValueToValueMapTy copies;
  std::vector<llvm::AllocaInst *> results;

  void remap(llvm::Instruction &copy) {
    for (llvm::Use &operand : copy.operands())
      operand.set(copyOf(*operand));
    if (auto *phi = dyn_cast<llvm::PHINode>(&copy))
      for (unsigned i = 0; i < phi->getNumIncomingValues(); ++i)
        phi->setIncomingBlock(
            i, cast<llvm::BasicBlock>(copyOf(*phi->getIncomingBlock(i))));
  }

private:
  llvm::Value *copyOf(llvm::Value &value) {
    if (llvm::Value *known = copies.lookup(&value))
      return known;
    llvm::Value *copy = bringIn(&value);
    return copies[&value] = copy;
  }

  llvm::Value *bringIn(llvm::Value *value) {
    if (isa<llvm::BasicBlock>(value))
      return &end;
    if (auto *variable = dyn_cast<llvm::AllocaInst>(value))
      return copyVariable(*variable);
    if (isa<llvm::Argument>(value) && value->getType()->isPointerTy())
      return outliner.addPlace(outliner.placeOf(passedInMemory(*value)));
    // The size of a variable-length array and `this` are worked out once.
    if (isa<llvm::LoadInst, llvm::CastInst, llvm::BinaryOperator,
            llvm::GetElementPtrInst>(value)) {
      llvm::Instruction *copy = cast<llvm::Instruction>(value)->clone();
      remap(*copy);
      return builder.Insert(copy);
    }
    return isa<llvm::Instruction, llvm::Argument>(value)
               ? builder.CreateLoad(value->getType(), outliner.addPlace({}))
               : value;
  }

  const VarDecl *passedInMemory(const llvm::Value &argument) const {
    for (const clang::Decl *declaration : function.decls())
      if (const auto *variable = dyn_cast<VarDecl>(declaration);
          variable && variable->isNRVOVariable() &&
          argument.getName() == "agg.result")
        return variable;
    for (const VarDecl *parameter : function.parameters())
      if (sites::plainName(parameter) == argument.getName())
        return parameter;
    return nullptr;
  }

  llvm::Value *copyVariable(llvm::AllocaInst &original) {
    const llvm::MDNode *note = original.getMetadata("clang.decl.ptr");
    const VarDecl *variable = note ? variableIn(note->getOperand(0)) : nullptr;
    llvm::Type *type = original.getAllocatedType();
    if (!variable || sharing.own.contains(variable)) {
      llvm::Value *count = copyOf(*original.getArraySize());
      return builder.CreateAlloca(type, count);
    }
    llvm::Value *shared = outliner.addPlace(outliner.placeOf(variable));
    if (type->isAggregateType() || original.isArrayAllocation() ||
        llvm::any_of(original.users(), llvm::IsaPred<llvm::AtomicRMWInst>))
      return shared;
    llvm::AllocaInst *own = builder.CreateAlloca(type);
    builder.CreateStore(builder.CreateLoad(type, shared), own);
    if (sharing.results.contains(variable) && !type->isPointerTy())
      results.push_back(own);
    return own;
  }

  Outliner &outliner;
  const clang::FunctionDecl &function;
  const Sharing &sharing;
  llvm::IRBuilder<> builder;
  llvm::BasicBlock &end;
};

Outliner::Outliner(MarkedUnit &unit) : unit(unit), layouts(unit.context) {
  llvm::NamedMDNode *notes =
      unit.module.getNamedMetadata("clang.global.decl.ptrs");
  if (!notes)
    return;
  for (const llvm::MDNode *note : notes->operands())
    if (auto *global = llvm::mdconst::dyn_extract_or_null<llvm::GlobalVariable>(
            note->getOperand(0));
        global && !(global->isConstant() && global->hasInitializer()))
      places[global] = placeOf(variableIn(note->getOperand(1)));
  notes->eraseFromParent();
}

Outliner::Place Outliner::placeOf(const VarDecl *variable) const {
  if (!variable)
    return {{.name = "unnamed", .isPointer = true}};
  const QualType type = variable->getType();
  const bool isThis = isa<clang::ImplicitParamDecl>(variable);
  return {{isThis ? "" : sites::plainName(variable).str(),
           variable,
           {},
           type,
           /*isPointer=*/true},
          type->isArrayType() ? QualType() : type,
          isThis || type->isReferenceType(),
          /*isRestricted=*/true};
}

llvm::GlobalVariable *Outliner::addPlace(Place place) {
  auto *global = new llvm::GlobalVariable(
      unit.module,
      llvm::ArrayType::get(llvm::Type::getInt8Ty(unit.module.getContext()), 0),
      false, llvm::GlobalValue::ExternalLinkage, nullptr, "host");
  places[global] = std::move(place);
  return global;
}

void storeResult(llvm::Value &value, llvm::Instruction &before, bool adding) {
  llvm::IRBuilder<> builder(&before);
  llvm::Value *position = builder.CreateOr(
      builder.CreateIntrinsic(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x, {}),
      builder.CreateIntrinsic(adding
                                  ? llvm::Intrinsic::nvvm_read_ptx_sreg_tid_y
                                  : llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x,
                              {}));
  builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(
      builder.CreateIsNull(position), before.getIterator(), false));
  llvm::Value *result =
      before.getModule()->getOrInsertGlobal("result", builder.getInt64Ty());
  if (!adding)
    builder.CreateStore(&value, result, /*isVolatile=*/true);
  else
    builder.CreateAtomicRMW(
        value.getType()->isIntegerTy() ? llvm::AtomicRMWInst::Add
                                       : llvm::AtomicRMWInst::FAdd,
        result, &value, {}, llvm::AtomicOrdering::Monotonic);
}

llvm::Function *Outliner::outline(const clang::FunctionDecl &function,
                                  const Construct &construct,
                                  llvm::BasicBlock &body,
                                  const llvm::DominatorTree &dominators,
                                  RegionKernels &region) {
  llvm::LLVMContext &context = body.getContext();
  llvm::Function *outlined = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(context), false),
      llvm::GlobalValue::ExternalLinkage, "region", unit.module);
  auto *start = llvm::BasicBlock::Create(context, "start", outlined);
  auto *end = llvm::BasicBlock::Create(context, "end", outlined);
  llvm::Instruction *exit = llvm::ReturnInst::Create(context, end);
  llvm::BranchInst *jump = llvm::BranchInst::Create(end, start);

  const Sharing sharing(construct, unit.directives);
  region.results.assign(sharing.results.begin(), sharing.results.end());
  Copier copier(*this, function, sharing, *jump, *end);
  std::vector<llvm::BasicBlock *> blocks;
  for (llvm::BasicBlock &block : *body.getParent())
    if (dominators.isReachableFromEntry(&block) &&
        dominators.dominates(&body, &block))
      copier.copies[&block] = blocks.emplace_back(
          llvm::CloneBasicBlock(&block, copier.copies, "", outlined));
  for (llvm::BasicBlock *block : blocks)
    for (llvm::Instruction &copy : *block)
      copier.remap(copy);
  jump->setSuccessor(0, cast<llvm::BasicBlock>(copier.copies[&body]));
  for (llvm::AllocaInst *result : copier.results)
    storeResult(
        *llvm::IRBuilder<>(exit).CreateLoad(result->getAllocatedType(), result),
        *exit, /*adding=*/false);
  return outlined;
}

/// The place that a pointer in `base` leads to.
llvm::Value *Outliner::follow(llvm::GlobalVariable &base,
                              const sites::Field &field) {
  llvm::Value *&target = followed[{&base, field.offset}];
  if (target)
    return target;
  const Place from = places[&base];
  Place place{from.isReference ? from.input
                               : loading(from.input, field, from.object)};
  // A layout is shared between types that differ only in `restrict`.
  const QualType declared =
      from.object->isPointerType() ? from.object : field.declared;
  QualType pointee =
      declared.isNull() ? field.element : declared->getPointeeType();
  if (!declared.isNull() && !pointee.isNull() && !pointee->isArrayType() &&
      (declared->isReferenceType() || pointee->isRecordType()))
    place.object = pointee;
  place.isRestricted = !declared.isNull() && declared.isRestrictQualified();
  if (const auto *parameter =
          llvm::dyn_cast_or_null<clang::ParmVarDecl>(from.input.variable);
      parameter && from.input.loads.empty() &&
      parameter->getOriginalType()->isArrayType())
    pointee = parameter->getOriginalType();
  place.input.declared = pointee;
  return target = addPlace(std::move(place));
}

/// Takes one step along each chain of pointers. Says whether there was any.
bool Outliner::promoteLoads(llvm::Function &outlined, Scalars &scalars) {
  const llvm::DataLayout &layout = outlined.getDataLayout();
  std::set<std::pair<llvm::GlobalVariable *, std::int64_t>> written;
  std::vector<llvm::LoadInst *> loads;
  for (llvm::Instruction &instruction : llvm::instructions(outlined))
    if (auto *load = dyn_cast<llvm::LoadInst>(&instruction))
      loads.push_back(load);
    else if (isa<llvm::StoreInst, llvm::AtomicRMWInst>(instruction))
      written.insert(baseOf(
          instruction.getOperand(isa<llvm::StoreInst>(instruction)), layout));
  std::vector<std::pair<llvm::LoadInst *, llvm::Value *>> pointers;
  scalars.clear();
  for (llvm::LoadInst *load : loads) {
    const auto [base, offset] = baseOf(load->getPointerOperand(), layout);
    const Place from = places.lookup(base);
    if (from.object.isNull() || written.contains({base, offset}))
      continue;
    const sites::Layout &fields = layouts.layoutOf(from.object);
    const sites::Field *field = fields.at(offset);
    if (!field || load->getType()->isVectorTy() ||
        byteSize(field->type) != layout.getTypeStoreSize(load->getType()))
      continue;
    const bool loadsPointer = load->getType()->isPointerTy();
    if (loadsPointer && field->type == Scalar::Pointer) {
      pointers.emplace_back(load, follow(*base, *field));
    } else if (loadsPointer && !field->element.isNull()) {
      // A vector holds its end, where the host's model of it has its size.
      llvm::IRBuilder<> builder(load);
      pointers.emplace_back(
          load, builder.CreateInBoundsGEP(
                    llvm::ArrayType::get(builder.getInt8Ty(),
                                         layouts.sizeOf(field->element)),
                    follow(*base, field[-1]),
                    builder.CreateLoad(builder.getInt64Ty(),
                                       load->getPointerOperand())));
    } else if (!loadsPointer && field->type != Scalar::Pointer) {
      scalars.emplace_back(load, loading(from.input, *field, from.object));
    }
  }
  for (const auto &[load, target] : pointers) {
    load->replaceAllUsesWith(target);
    llvm::RecursivelyDeleteTriviallyDeadInstructions(load);
  }
  return !pointers.empty();
}

llvm::Function *Outliner::addParameters(llvm::Function &outlined,
                                        RegionKernels &region) {
  Scalars scalars;
  while (promoteLoads(outlined, scalars))
    ;
  // Until the parameters exist, each scalar has one instruction for it.
  std::vector<llvm::Value *> values;
  std::map<std::pair<std::string, llvm::Type *>, llvm::Value *> byName;
  llvm::IRBuilder<> builder(&outlined.front().front());
  for (auto &[load, input] : scalars) {
    llvm::Value *&value = byName[{input.name, load->getType()}];
    if (!value) {
      values.push_back(value = builder.Insert(new llvm::FreezeInst(
                           llvm::PoisonValue::get(load->getType()))));
      builder.SetInsertPoint(cast<llvm::Instruction>(value));
      region.inputs.push_back(std::move(input));
    }
    load->replaceAllUsesWith(value);
    llvm::RecursivelyDeleteTriviallyDeadInstructions(load);
  }

  std::vector<llvm::Constant *> globals;
  for (llvm::GlobalVariable &global : unit.module.globals())
    if (places.count(&global))
      globals.push_back(&global);
  llvm::convertUsersOfConstantsToInstructions(globals, &outlined);
  const auto isInside = [&](const llvm::Use &use) {
    const auto *user = dyn_cast<llvm::Instruction>(use.getUser());
    return user && user->getFunction() == &outlined;
  };
  for (llvm::Constant *global : globals)
    if (llvm::any_of(global->uses(), isInside)) {
      values.push_back(global);
      region.inputs.push_back(places[global].input);
    }

  llvm::Function *kernel = llvm::Function::Create(
      llvm::FunctionType::get(
          outlined.getReturnType(),
          llvm::map_to_vector(values, std::mem_fn(&llvm::Value::getType)),
          false),
      llvm::GlobalValue::ExternalLinkage, "region", unit.module);
  for (auto [value, parameter] : llvm::zip(values, kernel->args())) {
    value->replaceUsesWithIf(&parameter, isInside);
    const Place place = places.lookup(value);
    if (place.isRestricted)
      parameter.addAttr(llvm::Attribute::NoAlias);
    if (place.input.variable && place.input.loads.empty())
      parameter.addAttr(
          llvm::Attribute::get(kernel->getContext(), kDeclaredArray));
  }
  kernel->splice(kernel->begin(), &outlined);
  outlined.eraseFromParent();
  return kernel;
}

} // namespace gpufeat::openacc
