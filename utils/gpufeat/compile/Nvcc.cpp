// nvcc is asked for a fatbin of PTX alone, with source lines. That skips the
// host code and ptxas, and still records the options that ptxas would get.
#include "utils/gpufeat/compile/Nvcc.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Process.h"
#include "models/code/assembly/Assembly.h"
#include "models/code/source/Statements.h"

namespace gpufeat {
namespace {

constexpr std::uint64_t kMaxOutputBytes = 1ULL << 32;

/// What CUDA 13 removed from the runtime. Only host code uses these, so any
/// name that compiles will do.
constexpr std::string_view kRemovedNames[] = {
    "cudaThreadSynchronize=cudaDeviceSynchronize",
    "cudaThreadExit=cudaDeviceReset",
    "cudaThreadSetLimit=cudaDeviceSetLimit",
    "cudaThreadGetLimit=cudaDeviceGetLimit",
    "cudaThreadSetCacheConfig=cudaDeviceSetCacheConfig",
    "cudaThreadGetCacheConfig=cudaDeviceGetCacheConfig",
    "clockRate=pciBusID",
    "memoryClockRate=pciDeviceID",
    "computeMode=pciDomainID",
    "deviceOverlap=asyncEngineCount",
    "kernelExecTimeoutEnabled=tccDriver",
    "maxTexture1DLinear=maxTexture1D",
    "singleToDoublePrecisionPerfRatio=multiGpuBoardGroupID",
    "cooperativeMultiDeviceLaunch=cooperativeLaunch"};

/// Adds flags for what the errors in `output` show to be missing. Returns
/// whether there were any.
bool addRemedies(std::vector<std::string> &words, std::string_view output) {
  const std::size_t before = words.size();
  const auto addIf = [&](const std::string &complaint,
                         const std::string &flag) {
    if (output.find(complaint) != std::string_view::npos &&
        std::ranges::count(words, flag) == 0)
      words.push_back(flag);
  };
  for (const std::string_view renaming : kRemovedNames)
    addIf(fmt::format("{:?}", renaming.substr(0, renaming.find('='))),
          fmt::format("-D{}", renaming));
  for (const char *complaint :
       {"Unresolved extern", "requires separate compil"})
    addIf(complaint, "-rdc=true");
  return words.size() > before;
}

} // namespace

std::vector<std::string> nvccCommand(const Translation &translation,
                                     const CudaToolkit &toolkit) {
  // A file that is given on its own may lack the two flags for language.
  std::vector<std::string> words = {toolkit.folder / "bin/nvcc",
                                    "-x",
                                    "cu",
                                    "-w",
                                    "-lineinfo",
                                    "--extended-lambda",
                                    "--expt-relaxed-constexpr"};
  words.insert(words.end(), translation.nvccFlags.begin(),
               translation.nvccFlags.end());
  if (translation.relocatable)
    words.emplace_back("-rdc=true");
  std::set<std::string> virtuals;
  for (const auto &[real, from] : architecturesOf(translation, toolkit))
    virtuals.insert("compute" + from.substr(from.find('_')));
  for (const std::string &name : virtuals)
    words.push_back(fmt::format("-gencode=arch={0},code={0}", name));
  return words;
}

Report compileWithNvcc(const CompileCommand &command,
                       const Translation &translation,
                       const CudaToolkit &toolkit,
                       const std::filesystem::path &scratch,
                       std::set<std::string> &inputs,
                       std::vector<std::string> &warnings) {
  Report report{.source = command.resolve(command.file)};
  const ScratchFile fatbin(scratch.string() + ".fatbin"),
      rule(scratch.string() + ".d");
  std::vector<std::string> words = nvccCommand(translation, toolkit);
  if (!std::filesystem::exists(words[0]))
    throw Error("there is no {}: run 'gpufeat doctor'", words[0]);
  inputs.insert(words[0]);
  words.insert(words.end(), {"--fatbin", "-o", fatbin.path, "-MD", "-MF",
                             rule.path, "-MT", "target", report.source});
  for (ProcessResult result;
       !(result = runProcess(words, command.directory)).succeeded;)
    if (!addRemedies(words, result.output))
      throw Error("nvcc failed:\n  {}", firstErrors(result.output));
  // A rule for make: the target, a colon, then the files.
  for (const std::string &word :
       splitCommandLine(readFile(rule.path, kMaxOutputBytes)))
    if (word.find('/') != std::string::npos ||
        word.find('.') != std::string::npos)
      inputs.insert(command.resolve(word));

  const std::vector<DeviceUnit> units =
      findDeviceCode(readFile(fatbin.path, kMaxOutputBytes));
  for (const auto &[real, from] : architecturesOf(translation, toolkit))
    for (const DeviceUnit &unit : units)
      if (const auto ptx = std::ranges::find(unit.ptx, architectureNumber(from),
                                             &DeviceImage::architecture);
          ptx != unit.ptx.end())
        addKernels(report, {&*ptx, real}, toolkit, scratch, warnings);
  markStatements(report.kernels);
  return report;
}

} // namespace gpufeat
