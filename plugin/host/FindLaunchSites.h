// From the host code of a translation unit to its launch sites.
#pragma once

#include "models/formats/report/Report.h"

namespace clang {
class ASTContext;
} // namespace clang

namespace gpufeat {

/// Call it from `HandleTranslationUnit` of an error-free CUDA unit: in the host
/// job, or in a device job where there is none. It only reads the AST, so its
/// answer does not depend on -O or -g. It fills what `takeHostCode` moves.
Report findSites(clang::ASTContext &context);

} // namespace gpufeat
