# The Clang plugin. It links neither libLLVM nor libclang-cpp: it finds both in
# the compiler that loads it, so another Clang refuses it instead of crashing.
find_package(Clang 22.1 CONFIG REQUIRED
  HINTS ${GPUFEAT_CLANG_DIR}/.. /usr/lib/llvm-22)

include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${CLANG_INCLUDE_DIRS})
# Only the kernel programs' evaluator is hot, and it is in the library. LLVM's
# headers must be read as its release build read them.
gpufeat_style(plugin OPTIONS $<$<CONFIG:Release>:-O1> -DNDEBUG HEADERS
  <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/AST/ExprCXX.h>
  <clang/AST/StmtCXX.h> <clang/Basic/SourceManager.h> <llvm/IR/IRBuilder.h>
  <llvm/IR/Module.h> <llvm/IR/PassManager.h> ${commonHeaders})

gpufeat_layer(plugin_kernels FOLDERS kernels USES code STYLE plugin)
gpufeat_layer(plugin_host FOLDERS host USES plugin_kernels launches STYLE plugin)
gpufeat_layer(plugin_openacc FOLDERS openacc USES plugin_host STYLE plugin)
gpufeat_layer(plugin TYPE MODULE FOLDERS driver USES plugin_openacc analyses
  STYLE plugin)
set_target_properties(gpufeat_plugin PROPERTIES OUTPUT_NAME gpufeat)
# Each compiler job loads the plugin, and pays for every symbol it exports.
target_link_options(gpufeat_plugin PRIVATE
  LINKER:--exclude-libs,ALL,-Bsymbolic-functions,--gc-sections)
# The plugin finds this header from its own path.
configure_file(openacc/include/openacc.h
  ${PROJECT_BINARY_DIR}/lib/gpufeat/openacc/openacc.h COPYONLY)
