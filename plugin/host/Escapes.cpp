// Variables whose address has gone where it cannot be followed.
#include "plugin/host/Memory.h"

namespace gpufeat::sites {

void Memory::escape(Term address, bool wholeObject) {
  if (terms[address].type != Scalar::Pointer)
    return;
  const auto [buffer, offset] = terms.split(address);
  if (!buffer || !info(buffer).declared || info(buffer).type.isNull() ||
      info(buffer).type->isArrayType())
    return;
  for (const Field &field : layouts.layoutOf(info(buffer).type).fields)
    if (const std::pair place(terms.advanceBy(buffer, field.offset),
                              field.type);
        field.type != Scalar::Pointer &&
        (wholeObject || terms.constantOf(offset) == field.offset) &&
        !llvm::is_contained(escaped, place))
      escaped.push_back(place);
}

void Memory::forgetEscaped(std::optional<Scalar> type) {
  for (const auto &[address, own] : escaped)
    if (own == type.value_or(own) &&
        !info(terms.split(address).first).released &&
        !terms[load(address, own)].hasUnknown)
      store(address, terms.unknown(own));
}

} // namespace gpufeat::sites
