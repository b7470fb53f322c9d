#include "runtime/modules/Loader.h"

#include "models/base/Demangle.h"

#include <random>
#include <unistd.h>

namespace gpufeat::standin {
namespace {

ReportSet loadReports(const std::vector<std::filesystem::path> &paths) {
  std::vector<std::string> errors;
  ReportSet reports =
      ReportSet::load(paths, errors, ReportSet::Initialisers::All);
  if (!errors.empty())
    throw Error("{}", errors.front());
  return reports;
}

} // namespace

bool isSameVariable(const std::string &a, const std::string &b) {
  const auto key = [](const std::string &name) {
    return signatureKey(demangle(std::string(withoutInternalSuffix(name))));
  };
  return a == b || key(a) == key(b);
}

Loader::Loader(emulator::Gpu &gpu, CudaToolkit toolkit,
               const std::filesystem::path &folder,
               const std::vector<std::filesystem::path> &reportPaths, Say say)
    : gpu(gpu), toolkit(std::move(toolkit)),
      // Hosts that share the folder may have processes of one number.
      scratch(folder / fmt::format(".gpufeat-{}-{:x}", getpid(),
                                   std::random_device()())),
      say(std::move(say)), reports(loadReports(reportPaths)) {}

Allocation &Loader::allocate(const std::string &name, std::uint64_t bytes,
                             Placement placement) const {
  Allocation *made =
      gpu.memory.allocate(std::max<std::uint64_t>(bytes, 1), placement);
  require(made != nullptr, cudaErrorMemoryAllocation);
  made->name = demangle(name);
  return *made;
}

void Loader::initialise(const Allocation &variable,
                        std::span<const std::uint8_t> contents) const {
  if (!contents.empty())
    gpu.copy(variable.data(), contents.data(),
             std::min<std::uint64_t>(contents.size(), variable.bytes));
}

FoundKernel Loader::findReported(const std::string &name) const {
  if (reports.reports().empty())
    return {};
  // A looser match than that of the signature may be another kernel.
  constexpr std::size_t kSignature = 2;
  try {
    const FoundKernel found = reports.find(name, {}, gpu.device.architecture);
    if (found.kernel->mangledName == name ||
        keysOf(*found.kernel)[kSignature] == keysOf(name)[kSignature])
      return found;
  } catch (const Error &error) {
    if (reports.defines(name))
      say(fmt::format("its reports are not used: {}", error.what()));
  }
  return {};
}

const Variable *Loader::findReportedVariable(const std::string &name) const {
  const Variable *found = nullptr;
  for (const Report &report : reports.reports())
    for (const Kernel &kernel : report.kernels)
      if (kernel.program)
        for (const Variable &variable : kernel.program->variables)
          if ((!found || (found->contents.empty() && !found->lacksContents)) &&
              isInDeviceMemory(variable) && isSameVariable(variable.name, name))
            found = &variable;
  return found;
}

Allocation &Loader::privateVariable(const Report &report,
                                    const Variable &variable) {
  Allocation *&made =
      privateVariables[{&report, variable.name, variable.contents}];
  if (!made) {
    made = &allocate(variable.name, variable.bytes, Placement::Device);
    initialise(*made, variable.contents);
  }
  return *made;
}

} // namespace gpufeat::standin
