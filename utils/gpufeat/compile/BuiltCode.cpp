#include "utils/gpufeat/compile/BuiltCode.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Parallel.h"
#include "models/base/Text.h"
#include "models/code/assembly/Assembly.h"
#include "models/code/binary/Cubin.h"
#include "models/code/binary/ElfFile.h"
#include "models/code/source/Statements.h"
#include "models/formats/program/Signature.h"
#include "models/launches/input/Linking.h"
#include "utils/gpufeat/compile/Toolchain.h"

#include <fstream>
#include <set>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMaxFileBytes = 8ULL << 30;
constexpr std::string_view kHowToEmbedPtx =
    "build it with nvcc's -arch=sm_90 or -gencode "
    "arch=compute_90,code=compute_90, or with Clang's --cuda-include-ptx=all, "
    "or "
    "give its source";

/// Each cubin with the newest PTX that it could come from, then the PTX that
/// has no cubin.
std::vector<Target> targetsOf(const DeviceUnit &unit) {
  std::map<unsigned, Target> byArchitecture;
  for (const DeviceImage &cubin : unit.cubins)
    for (const DeviceImage &ptx : unit.ptx)
      if (ptx.architecture <= cubin.architecture) {
        Target &target = byArchitecture[cubin.architecture];
        if (!target.ptx || target.ptx->architecture < ptx.architecture)
          target = {&ptx, fmt::format("sm_{}", cubin.architecture), &cubin};
      }
  for (const DeviceImage &ptx : unit.ptx)
    byArchitecture.try_emplace(ptx.architecture, Target{&ptx});
  std::vector<Target> targets;
  for (const auto &[architecture, target] : byArchitecture)
    targets.push_back(target);
  return targets;
}

Report readUnit(const DeviceUnit &unit, std::string source,
                const fs::path &scratch, std::vector<std::string> &warnings) {
  static const CudaToolkit kToolkit = findCudaToolkit({});
  Report report{.source = std::move(source)};
  for (const Target &target : targetsOf(unit)) {
    const std::size_t first = report.kernels.size();
    addKernels(report, target, kToolkit, scratch, warnings);
    if (target.built &&
        target.built->architecture != target.ptx->architecture &&
        std::ranges::any_of(
            std::span(report.kernels).subspan(first), [](const Kernel &kernel) {
              return kernel.program && kernel.program->machineOrigins.empty();
            }))
      report.notes.push_back(fmt::format(
          "its code for {} may come from other source than its PTX for "
          "compute_{}, which was read",
          target.architecture, target.ptx->architecture));
  }
  markStatements(report.kernels);
  return report;
}

/// A kernel that is there only as machine code gets a row that says so.
void addKernelsWithoutPtx(const std::vector<DeviceUnit> &units,
                          std::vector<Report> &reports) {
  std::set<std::string> known;
  for (const Report &report : reports)
    for (const Kernel &kernel : report.kernels)
      known.insert(kernel.mangledName);
  for (std::size_t index = 0; index < units.size(); ++index) {
    if (!units[index].ptx.empty() || units[index].cubins.empty())
      continue;
    const DeviceImage &cubin = units[index].cubins.back();
    for (const auto &[name, function] :
         readCubin(cubin.bytes, cubin.architecture))
      if (function.isKernel && known.insert(name).second)
        reports[index].kernels.push_back(
            {.mangledName = name,
             .name = readSignature(name, {}).name,
             .architecture = cubin.architecture,
             .failure = fmt::format("it has no PTX: {}", kHowToEmbedPtx)});
  }
}

/// A template's kernel is in every unit that launches it.
void removeRepeats(std::vector<Report> &reports) {
  std::map<std::pair<std::string, unsigned>, std::size_t> sizes;
  for (Report &report : reports)
    std::erase_if(report.kernels, [&](const Kernel &kernel) {
      const std::size_t size =
          kernel.program ? countInstructions(*kernel.program) : 0;
      const auto [first, isNew] =
          sizes.try_emplace({kernel.mangledName, kernel.architecture}, size);
      return !isNew && first->second == size;
    });
}

[[noreturn]] void failWithoutPtx(std::string_view bytes,
                                 const std::vector<DeviceUnit> &units) {
  if (isElf(bytes) && ElfFile(bytes).isCubin)
    throw Error("a cubin holds only machine code: give the PTX that it was "
                "assembled from");
  if (std::ranges::any_of(units,
                          [](auto &unit) { return !unit.cubins.empty(); }))
    throw Error("it holds machine code, but no PTX: {}", kHowToEmbedPtx);
  if (bytes.find(".gnu.offload_lto_") != std::string_view::npos)
    throw Error("GCC makes PTX only when it links: give the executable");
  if (bytes.find(".hip_fatbin") != std::string_view::npos)
    throw Error("it holds HIP code for AMD's GPUs, which is not supported");
  throw Error("it holds no PTX: give the file that has the kernels, or their "
              "source");
}

} // namespace

bool isBuiltCode(const fs::path &file) {
  constexpr std::size_t kHeadBytes = 1 << 16;
  std::string head(kHeadBytes, '\0');
  head.resize(std::ifstream(file, std::ios::binary)
                  .read(head.data(), kHeadBytes)
                  .gcount());
  static const std::set<std::string> kEndings{".ptx", ".o",     ".a",
                                              ".so",  ".cubin", ".fatbin"};
  return isDeviceCodeContainer(head) ||
         kEndings.contains(lowerCase(file.extension().string()));
}

std::vector<Report> readBuiltCode(const fs::path &file, const fs::path &scratch,
                                  std::vector<std::string> &warnings) {
  const std::string bytes = readFile(file, kMaxFileBytes);
  if (bytes.starts_with("!<thin>"))
    throw Error("a thin archive only names its members: give those");
  if (!isDeviceCodeContainer(bytes))
    throw Error("it is neither PTX, which begins with .version, nor an ELF "
                "object, archive, library or executable");
  const std::vector<DeviceUnit> units = findDeviceCode(bytes);
  if (std::ranges::all_of(units, [](auto &unit) { return unit.ptx.empty(); }))
    failWithoutPtx(bytes, units);

  std::vector<Report> reports(units.size());
  std::vector<std::vector<std::string>> said(units.size());
  std::vector<std::string> failures(units.size());
  parallelFor(units.size(), [&](std::size_t index) {
    try {
      reports[index] =
          readUnit(units[index], file,
                   fmt::format("{}.{}", scratch.string(), index), said[index]);
    } catch (const Error &error) {
      failures[index] = fmt::format("its PTX cannot be read: {}", error.what());
    }
  });
  addKernelsWithoutPtx(units, reports);
  removeRepeats(reports);
  for (std::size_t index = 0; index < units.size(); ++index) {
    if (!failures[index].empty())
      throw Error("{}", failures[index]);
    warnings.insert(warnings.end(), said[index].begin(), said[index].end());
    reports[index].source =
        units.size() == 1 ? file.string()
        : units[index].name.empty()
            ? fmt::format("{}/module {}", file.string(), index + 1)
            : fmt::format("{}/{}", file.string(),
                          fs::path(units[index].name).filename().string());
  }
  // Nothing else can call into a file that is linked.
  if (isElf(bytes) && !ElfFile(bytes).isRelocatable) {
    linkDeviceFunctions(reports);
    for (Report &report : reports)
      report.deviceFunctions.clear();
  }
  std::erase_if(reports, [](const Report &report) {
    return report.kernels.empty() && report.deviceFunctions.empty();
  });
  reports.resize(std::max<std::size_t>(reports.size(), 1));
  if (reports.size() == 1)
    reports[0].source = file;
  return reports;
}

} // namespace gpufeat
