// The part of nvcc's dialect that no header or flag can teach Clang.
#pragma once

namespace clang {
class Decl;
} // namespace clang

namespace gpufeat {

/// Call it for each top-level declaration, before code is generated for that.
void imitateNvcc(clang::Decl &declaration);

} // namespace gpufeat
