#include "models/base/Demangle.h"
#include "models/code/source/Statements.h"
#include "models/kernel/execute/Lanes.h"
#include "models/launches/input/Linking.h"
#include "runtime/modules/Module.h"

namespace gpufeat::standin {
namespace {

/// Links a kernel with the device functions that it needs of other units.
class Linker {
public:
  Linker(std::deque<Unit> &units, Unit &home) : units(units), home(home) {}

  Kernel link(Kernel kernel) {
    std::vector<Report> reports(1);
    std::vector<Program::Import> wanted = kernel.program->imports;
    std::set<std::string> sought;
    while (!wanted.empty()) {
      const std::string symbol = std::move(wanted.back().symbol);
      wanted.pop_back();
      if (auto callee = sought.insert(symbol).second ? lowerCallee(symbol)
                                                     : std::nullopt) {
        std::ranges::copy(callee->program->imports, std::back_inserter(wanted));
        reports[0].deviceFunctions.push_back(std::move(*callee));
      }
    }
    reports[0].kernels.push_back(std::move(kernel));
    linkDeviceFunctions(reports);
    return std::move(reports[0].kernels[0]);
  }

  /// The unit whose code names a variable of the linked kernel, and by what.
  std::pair<Unit *, std::string> originOf(const std::string &name) const {
    const auto found = origins.find(name);
    return found == origins.end() ? std::pair(&home, name) : found->second;
  }

private:
  std::optional<Kernel> lowerCallee(const std::string &symbol) {
    for (std::size_t index = 0; index < units.size(); ++index)
      if (auto read = units[index].lower(symbol);
          read && read->isDeviceFunction && read->kernel.program) {
        if (&units[index] != &home)
          setApart(*read->kernel.program, index);
        return std::move(read->kernel);
      }
    return std::nullopt;
  }

  /// Linking merges variables by name, but each unit has a `$str` of its own.
  void setApart(Program &program, std::size_t unit) {
    for (Variable &variable : program.variables)
      if (const PtxVariable *declared = units[unit].findGlobal(variable.name);
          declared && !declared->isVisible && !declared->isExtern) {
        variable.name += fmt::format(".{}", unit);
        origins[variable.name] = {&units[unit], declared->name};
      }
  }

  std::deque<Unit> &units;
  Unit &home;
  std::map<std::string, std::pair<Unit *, std::string>> origins;
};

} // namespace

std::vector<unsigned> CudaFunction::readPtx(Loader &loader) {
  std::deque<Unit> &units = module.units(loader);
  for (Unit &unit : units) {
    std::optional<PtxKernel> read = unit.lower(name);
    if (!read || read->isDeviceFunction)
      continue;
    if (!read->kernel.program)
      throw CannotRun("the PTX of {:.200} cannot be read: {}",
                      read->kernel.name, read->kernel.failure);
    Linker linker(units, unit);
    Report made{.source = module.sourceOf(unit)};
    made.kernels.push_back(linker.link(std::move(read->kernel)));
    markStatements(made.kernels);
    variables.clear();
    for (const Variable &variable : made.kernels[0].program->variables) {
      const auto [origin, symbol] = linker.originOf(variable.name);
      variables.push_back(isInDeviceMemory(variable)
                              ? module.addressOf(loader, *origin, symbol)
                              : 0);
      if (!isInDeviceMemory(variable) || !module.isNamedByHost(symbol))
        continue;
      made.variables.push_back({.name = demangle(symbol), .variable = symbol});
      made.variablesOfHost.push_back(symbol);
    }
    report = std::move(made);
    ptxArchitecture = unit.ptxArchitecture();
    return unit.parameterAlignments(name);
  }
  throw CannotRun("the program has no PTX for {:.200}: {}", demangle(name),
                  kHowToGetPtx);
}

void CudaFunction::readReported(Loader &loader, FoundKernel found) {
  const auto &[from, reported] = found;
  if (!reported->program)
    throw CannotRun("the report of {:.200} has no program: {}", reported->name,
                    reported->failure);
  if (!reported->program->canCompute)
    throw CannotRun("the report of {:.200} is from an earlier gpufeat, and "
                    "cannot compute results: make it anew",
                    reported->name);
  variables.clear();
  for (const Variable &variable : reported->program->variables) {
    if (!isInDeviceMemory(variable)) {
      variables.push_back(0);
      continue;
    }
    const Allocation *known = module.variableFor(loader, variable);
    if (!known && variable.lacksContents)
      throw CannotRun(
          "the report of {:.200} lacks the initialiser of {}: build "
          "the program with its PTX, and leave out --reports",
          reported->name, demangle(variable.name));
    variables.push_back(
        (known ? *known : loader.privateVariable(*from, variable)).address);
  }
  report = {.source = from->source,
            .kernels = {*reported},
            .variables = from->variables,
            .sourceFiles = from->sourceFiles,
            .notes = from->notes,
            .variablesOfHost = from->variablesOfHost};
  ptxArchitecture = reported->architecture;
}

void CudaFunction::read(Loader &loader) {
  if (!report.kernels.empty())
    return;
  std::vector<unsigned> alignments;
  if (const FoundKernel found = loader.findReported(name); found.kernel)
    readReported(loader, found);
  else
    alignments = readPtx(loader);
  std::size_t end = 0;
  for (const Parameter &parameter : kernel().parameters) {
    // A report has no alignments, so the size must tell.
    const std::size_t index = parameterOffsets.size(),
                      alignment = index < alignments.size()
                                      ? alignments[index]
                                      : std::gcd(parameter.bytes, 8U);
    parameterOffsets.push_back((end + alignment - 1) / alignment * alignment);
    end = parameterOffsets.back() + parameter.bytes;
  }
  uses = findOccupancy(kernel(), {.grid = clusterOf(kernel(), {})},
                       loader.gpu.device);
}

emulator::Gpu::LoadedKernel &CudaFunction::load(Loader &loader) {
  if (!loaded)
    loaded = &loader.gpu.load(kernel(), variables);
  return *loaded;
}

std::uint64_t CudaFunction::mostDynamicSharedBytes() const {
  return settings.dynamicSharedBytes.value_or(
      kSharedBytesWithoutOptIn -
      std::min<std::uint64_t>(uses.staticSharedBytes,
                              kSharedBytesWithoutOptIn));
}

unsigned CudaFunction::largestCluster(const Device &device) const {
  return device.architecture < 90       ? 1
         : settings.allowsLargeClusters ? kLargestCluster
                                        : kPortableCluster;
}

unsigned CudaFunction::blocksPerSm(const Device &device, std::uint64_t threads,
                                   std::uint64_t dynamicSharedBytes) const {
  try {
    const Launch launch{clusterOf(kernel(), {}), {threads}, dynamicSharedBytes};
    return findOccupancy(kernel(), launch, device).blocksPerSm;
  } catch (const Error &) {
    return 0;
  }
}

unsigned CudaFunction::mostThreadsPerBlock(const Device &device) const {
  const unsigned bound = kernel().maxThreadsPerBlock;
  unsigned threads = bound != 0 ? bound : 1024;
  while (threads > kWarpSize && blocksPerSm(device, threads, 0) == 0)
    threads = (threads - 1) / kWarpSize * kWarpSize;
  return threads;
}

} // namespace gpufeat::standin
