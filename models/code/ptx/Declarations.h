// Reads the declarations of variables, registers and parameters.
#pragma once

#include "models/code/ptx/Syntax.h"

namespace gpufeat::ptx {

/// All that stands before a declared name: `.extern .shared .align 4 .b8`.
struct Attributes {
  std::string_view space; ///< ".reg", ".global" and so on.
  Type type;
  unsigned elements = 1; ///< Of a vector; 128 bits count as two.
  unsigned alignment = 0;
  bool isPointer = false, isExtern = false, isVisible = false,
       isManaged = false;
};

/// Stops before `.entry` and `.func`.
Attributes parseAttributes(Tokens &tokens);

/// From the name to the end of the initialiser, if there is one.
PtxVariable parseVariable(Tokens &tokens, const Attributes &attributes);

/// From the name to the end of the dimensions.
Formal parseFormal(Tokens &tokens, const Attributes &attributes);

} // namespace gpufeat::ptx
