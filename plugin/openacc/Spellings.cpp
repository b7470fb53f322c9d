// Finds how the source could write each size at the place of a directive, for
// the `if` clause that a fix-it adds there.
#include "plugin/openacc/Tracer.h"

namespace gpufeat::openacc {

std::map<std::string, std::string> Tracer::spellSizes() {
  std::map<std::string, std::string> spellings;
  const auto consider = [&](const std::string &spelling, Term value) {
    while (terms[value].operation == Operation::Convert &&
           byteSize(terms[value].type) >= 4)
      value = terms[value].operands[0];
    if (terms[value].operation != Operation::Named)
      return;
    const std::string name = terms[value].text.str();
    const auto rank = [&](const std::string &text) {
      return std::tuple(text != name, text.size(), text);
    };
    if (auto [best, added] = spellings.emplace(name, spelling);
        !added && rank(spelling) < rank(best->second))
      best->second = spelling;
  };
  // `access` stands for the dot before the first member.
  const auto addObject = [&](const std::string &name, llvm::StringRef access,
                             Term address, clang::QualType type) {
    if (terms[address].operation == Operation::Buffer &&
        in.memory.info(address).type.isNull())
      in.memory.info(address).type = type;
    const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
    if (type->isArrayType() ||
        (record && name != "this" && record->hasDefinition() &&
         !record->isAggregate() &&
         in.layouts.kindOf(record) != sites::ClassKind::Vector))
      return;
    for (const sites::Field &field : in.layouts.layoutOf(type).fields)
      if (field.type > Scalar::Bool && field.type < Scalar::Pointer)
        consider(
            name +
                (field.path.starts_with('.')
                     ? access.str() + field.path.substr(1)
                     : field.path) +
                (field.declared.isNull() ? "()" : ""),
            in.memory.load(terms.advanceBy(address, field.offset), field.type));
  };
  const auto addVariable = [&](const clang::VarDecl &variable, Term address) {
    const std::string name = sites::plainName(&variable).str();
    const clang::QualType type = variable.getType().getNonReferenceType();
    if (name.empty() || in.memory.info(address).released)
      return;
    if (!type->isPointerType())
      addObject(name, ".", address, type);
    else if (type->getPointeeType()->isRecordType())
      addObject(name, "->", in.memory.load(address, Scalar::Pointer),
                type->getPointeeType());
  };

  for (const auto &[declaration, address] : in.frame->addresses)
    if (const auto *variable = llvm::dyn_cast<clang::VarDecl>(declaration))
      addVariable(*variable, address);
  const clang::FunctionDecl &function = *in.frame->function;
  for (const clang::VarDecl *global : in.code.globals)
    if (global->getDeclContext()->isTranslationUnit() &&
        in.context.getSourceManager().isBeforeInTranslationUnit(
            global->getLocation(), function.getLocation()))
      addVariable(*global, in.addressOf(*global));
  if (const auto *method = llvm::dyn_cast<clang::CXXMethodDecl>(&function);
      method && in.frame->self && !in.frame->closure)
    addObject("this", "->", in.frame->self,
              method->getFunctionObjectParameterType());
  return spellings;
}

} // namespace gpufeat::openacc
