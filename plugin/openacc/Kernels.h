// From the compute constructs of a file to kernels, one for each mapping.
#pragma once

#include "plugin/openacc/Reparse.h"

#include <clang/AST/Type.h>

namespace clang {
class VarDecl;
} // namespace clang

namespace gpufeat::openacc {

/// Where the host finds the value of a kernel's parameter.
struct Input {
  struct Load {
    std::int64_t offset;
    Scalar type;
    clang::QualType object; ///< What is loaded from.
  };

  std::string name;
  /// Null where nothing is known. For `this` it is an implicit parameter.
  const clang::VarDecl *variable = nullptr;
  /// Each is from the address that the one before gave, or the variable's.
  std::vector<Load> loads;
  clang::QualType declared; ///< Of an array, or a pointer's element type.
  bool isPointer = false;
};

/// Loops that gangs share, by the line of the outermost.
struct GangNest {
  unsigned line = 0, depth = 1, levels = 0;
  bool reduces = false;
};

struct Schedule {
  unsigned levels = 0; ///< All that any loop uses.
  std::vector<GangNest> nests;
};

struct RegionKernels {
  std::vector<Input> inputs;
  std::vector<const clang::VarDecl *> results; ///< Scalars that come back.
  offload::PerMapping<Kernel> kernels;
  offload::PerMapping<Schedule> schedules;
};

/// By their markers, in source order within each function.
using Regions = std::vector<std::pair<const clang::CallExpr *, RegionKernels>>;

/// Uses up the unit's module.
Regions buildKernels(MarkedUnit &unit, unsigned architecture);

} // namespace gpufeat::openacc
