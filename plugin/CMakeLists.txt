# The Clang plugin. It links neither libLLVM nor libclang-cpp: it finds both in
# the compiler that loads it, so another Clang refuses it instead of crashing.
find_package(Clang 22.1 CONFIG REQUIRED
  HINTS ${GPUFEAT_CLANG_DIR}/.. /usr/lib/llvm-22)
find_path(LZ4_INCLUDE_DIR lz4.h REQUIRED)
find_library(LZ4_LIBRARY lz4 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(gpufeat_plugin MODULE ${sources})
set_target_properties(gpufeat_plugin PROPERTIES OUTPUT_NAME gpufeat)
target_include_directories(gpufeat_plugin SYSTEM PRIVATE
  ${LLVM_INCLUDE_DIRS} ${CLANG_INCLUDE_DIRS} ${LZ4_INCLUDE_DIR})
target_link_libraries(gpufeat_plugin PRIVATE gpufeat_models ${LZ4_LIBRARY})
# Each compiler job loads the plugin, and pays for every symbol it exports.
target_link_options(gpufeat_plugin PRIVATE
  LINKER:--exclude-libs,ALL,-Bsymbolic-functions,--gc-sections)
# Only the kernel programs' evaluator is hot, and it is in the library.
target_compile_options(gpufeat_plugin PRIVATE $<$<CONFIG:Release>:-O1>)
target_precompile_headers(gpufeat_plugin PRIVATE
  <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/AST/ExprCXX.h>
  <clang/AST/StmtCXX.h> <clang/Basic/SourceManager.h> <llvm/IR/IRBuilder.h>
  <llvm/IR/Module.h> <llvm/IR/PassManager.h> <fmt/format.h> <filesystem>)
# The plugin finds this header from its own path.
configure_file(openacc/include/openacc.h
  ${PROJECT_BINARY_DIR}/lib/gpufeat/openacc/openacc.h COPYONLY)
