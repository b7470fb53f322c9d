// The device code of a program: modules, and the host's names for what is in
// them. Nothing is read until a kernel or a variable is asked for.
#pragma once

#include "runtime/modules/Function.h"
#include "runtime/modules/Unit.h"

#include <deque>
#include <set>

namespace gpufeat::standin {

/// One or more translation units, linked.
class Module : public Object<Module, CUmodule> {
public:
  /// `source` is the file that has it.
  explicit Module(std::string source) : source(std::move(source)) {}

  /// Borrows PTX, a fatbin, or the wrapper that a compiler puts around those.
  void addImage(const void *image);
  void addCopy(std::string bytes);
  /// Those that have PTX.
  std::deque<Unit> &units(const Loader &loader);
  std::string sourceOf(const Unit &unit) const;

  CudaFunction &function(const std::string &name);
  std::vector<std::string> kernelNames(const Loader &loader);

  /// A variable that the host code declares.
  struct Declared {
    std::uint64_t bytes = 0;
    void **managedPointer = nullptr; ///< Through which the host reaches it.
    bool isNamed = false;            ///< In a call such as cudaMemcpyToSymbol.
    Allocation *withoutPtx = nullptr;
  };
  /// Allocates and initialises it at first. Null where there is none.
  Allocation *variable(Loader &loader, const std::string &name);
  /// The declared one that a variable of a report stands for, or null.
  Allocation *variableFor(Loader &loader, const Variable &reported);
  /// Of a variable or a function, as the code of `unit` names it.
  std::uint64_t addressOf(Loader &loader, Unit &unit, const std::string &name);
  bool isNamedByHost(const std::string &name) const;

  /// Gives variables their first values again, and functions their settings.
  void reset(Loader &loader);
  /// Frees its variables and its code. Its kernels stay, as the GPU keeps them.
  void unload(Loader &loader);

  std::map<std::string, Declared> declared;
  bool isUnloaded = false;

private:
  Allocation &define(Loader &loader, Unit &unit, const PtxVariable &variable);
  void initialise(Loader &loader, Unit &unit, const PtxVariable &variable);

  const std::string source;
  std::vector<std::string_view> unread;
  std::deque<std::string> copies;
  std::deque<Unit> read;
  std::map<std::string, CudaFunction> functions;
};

/// The bytes of PTX or of a fatbin, which a program gives without their size.
std::string_view bytesOfImage(const void *image);

/// Refuses a file that cannot be read.
std::string readImageFile(const char *path);

/// The driver's linker gives a cubin. The stand-in's gives the PTX that it was
/// given, with this before each module.
constexpr std::string_view kLinkedMark = "\f// A linked module\n";

/// The library that an address lies in, or else the program's executable.
std::string fileHolding(const void *address);

struct Registry {
  Module &addModule(std::string source);
  /// The host addresses of a library that is closed may be used again.
  void forget(const Module &module);

  /// By the address of its stub in the host's code, or by its handle.
  CudaFunction &functionOf(const void *named) const;
  /// By the address of its twin in the host's memory, or a managed one's own.
  Allocation &variableOf(Loader &loader, const void *symbol) const;

  std::vector<std::unique_ptr<Module>> modules;
  std::unordered_map<const void *, CudaFunction *> functions;
  std::unordered_map<const void *, std::pair<Module *, std::string>> variables;
};

Registry &registry();

} // namespace gpufeat::standin
