// The names that the source gives to parameters, pointers and device variables.
// Optimised IR has lost them.
#pragma once

#include "models/formats/report/Report.h"

namespace clang {
class ASTContext;
class Decl;
class QualType;
} // namespace clang

namespace gpufeat {

/// Of a number or an array, as NumPy spells it: "i4". Else empty.
std::string elementOf(const clang::ASTContext &context, clang::QualType type);

/// A report that holds the variables among `declarations`, and an outline of
/// each kernel: its place, its parameters' names and its buffers.
Report outlineSource(clang::ASTContext &context,
                     const std::vector<const clang::Decl *> &declarations);

} // namespace gpufeat
