// From the host's addresses to the kernels and variables that they stand for.
#include "runtime/modules/Module.h"

#include "models/base/Files.h"

#include <cerrno>
#include <cstring>
#include <dlfcn.h>

namespace gpufeat::standin {

std::string fileHolding(const void *address) {
  // For the executable, the loader gives only the name that it was run by.
  if (Dl_info found{};
      dladdr(address, &found) != 0 &&
      std::strcmp(found.dli_fname, program_invocation_name) != 0)
    return absolutePath(found.dli_fname);
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

Registry &registry() {
  static Registry all;
  return all;
}

Module &Registry::addModule(std::string source) {
  return *modules.emplace_back(std::make_unique<Module>(std::move(source)));
}

void Registry::forget(const Module &module) {
  std::erase_if(functions,
                [&](auto &entry) { return &entry.second->module == &module; });
  std::erase_if(variables,
                [&](auto &entry) { return entry.second.first == &module; });
}

CudaFunction &Registry::functionOf(const void *named) const {
  const auto found = functions.find(named);
  CudaFunction *function =
      found != functions.end() ? found->second : CudaFunction::find(named);
  require(function && !function->module.isUnloaded,
          named ? cudaErrorInvalidResourceHandle
                : cudaErrorInvalidDeviceFunction);
  return *function;
}

Allocation &Registry::variableOf(Loader &loader, const void *symbol) const {
  if (const auto found = variables.find(symbol); found != variables.end()) {
    const auto &[module, name] = found->second;
    module->declared.at(name).isNamed = true;
    return *module->variable(loader, name);
  }
  Allocation *managed = loader.gpu.memory.find(addressOf(symbol));
  require(managed && managed->data() == symbol && !managed->name.empty() &&
              managed->placement == Placement::Managed,
          cudaErrorInvalidSymbol);
  return *managed;
}

} // namespace gpufeat::standin
