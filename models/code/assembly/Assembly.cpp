#include "models/code/assembly/Assembly.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Process.h"
#include "models/base/Text.h"

#include <future>
#include <regex>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMaxCubinBytes = 1 << 30;

/// Those that shape the code. The text comes from a file that anyone may have
/// made, so no other reaches ptxas.
std::vector<std::string> codeOptions(const std::string &recorded) {
  static const std::regex kWithValue(
      "--?(O|opt-level|maxrregcount|fmad|dlcm|dscm|flcm|fscm|def-load-cache|"
      "def-store-cache|force-load-cache|force-store-cache|maxntid|minnctapersm|"
      "regUsageLevel|register-usage-level|allow-expensive-optimizations|Ofc|"
      "Ofast-compile)=?([a-z0-9]*)");
  static const std::regex kSwitch(
      "-[cg]|-ewp|--(compile-only|device-debug|dont-merge-basicblocks|"
      "return-at-end|extensible-whole-program|override-directive-values)");
  static const std::regex kValue("[a-z0-9]+");
  std::vector<std::string> options;
  const std::vector<std::string_view> words = splitWords(recorded, " ");
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string word(words[at].substr(0, 64)),
        next(at + 1 < words.size() ? words[at + 1].substr(0, 64) : "");
    if (std::smatch parts; std::regex_match(word, parts, kWithValue)) {
      if (parts.length(2) > 0)
        options.push_back(word);
      else if (std::regex_match(next, kValue))
        options.insert(options.end(), {word, next});
    } else if (std::regex_match(word, kSwitch)) {
      options.push_back(word);
    }
  }
  return options;
}

/// Gives the cubin. Throws with ptxas's words.
std::string runPtxas(std::string text, std::vector<std::string> options,
                     const CudaToolkit &toolkit, const fs::path &scratch) {
  const fs::path ptxas = toolkit.folder / "bin/ptxas";
  if (toolkit.folder.empty() || !fs::exists(ptxas))
    throw Error("there is no ptxas: run 'gpufeat doctor'");
  const ScratchFile input(scratch.string() + ".ptx"),
      output(scratch.string() + ".cubin");
  options.insert(options.begin(), {ptxas, input.path, "-o", output.path, "-w"});
  static const std::regex kNewer(
      R"(Unsupported \.version ([\d.]+); current version is '([\d.]+)')");
  for (bool unlinked = false, older = false;;) {
    writeFileAtomically(input.path, text);
    const ProcessResult result = runProcess(options);
    if (result.succeeded)
      return readFile(output.path, kMaxCubinBytes);
    const std::string said = result.output.substr(0, 2000);
    // Most of a newer PTX is the same as an older one.
    if (std::smatch versions; std::regex_search(said, versions, kNewer) &&
                              !std::exchange(older, true))
      text.replace(text.find(versions.str(1), text.find(".version")),
                   versions.length(1), versions.str(2));
    else if (said.find("Unresolved extern") != std::string::npos &&
             !std::exchange(unlinked, true))
      options.emplace_back("--compile-only");
    else
      throw Error("ptxas says: {:.200}",
                  trim(std::string_view(said)
                           .substr(0, said.find('\n'))
                           .substr(said.find(": ") + 1)));
  }
}

/// A machine instruction belongs to the last statement that starts at or before
/// its line.
void traceOrigins(PtxKernel &read, const CompiledFunction &compiled) {
  Program &program = *read.kernel.program;
  for (std::size_t at = 0;
       !compiled.lines.empty() && at < program.machineCode.size(); ++at) {
    const auto after =
        std::ranges::upper_bound(read.lines, compiled.lines[at], {},
                                 [](const auto &entry) { return entry.first; });
    program.machineOrigins.push_back(after == read.lines.begin()
                                         ? ProgramPlace{}
                                         : std::prev(after)->second);
  }
}

std::string chooseArchitecture(std::string name, const PtxReader &reader,
                               const CudaToolkit &toolkit) {
  if (name.empty() ||
      architectureNumber(name) == architectureNumber(reader.target()))
    name = reader.target();
  // The driver compiles older PTX for whichever GPU it finds.
  if (architectureNumber(name) < toolkit.oldestArchitecture())
    name = kDefaultArchitecture;
  return name;
}

} // namespace

Assembler::Assembler(const Target &target, CudaToolkit toolkit)
    : reader(target.ptx->bytes),
      architecture(chooseArchitecture(target.architecture, reader, toolkit)),
      built(target.built && target.built->architecture ==
                                architectureNumber(architecture)
                ? readCubin(target.built->bytes, target.built->architecture)
                : CompiledFunctions()),
      toolkit(std::move(toolkit)),
      options(codeOptions(target.ptx->ptxasOptions)) {
  options.insert(options.end(), {"-arch=" + architecture,
                                 reader.isDebug() ? "-g" : "-lineinfo"});
}

CompiledFunctions Assembler::assemble(const fs::path &scratch,
                                      const std::string &entry) const {
  std::vector<std::string> all = options;
  if (!entry.empty())
    all.push_back("--entry=" + entry);
  return readCubin(runPtxas(reader.text(), all, toolkit, scratch),
                   architectureNumber(architecture));
}

void Assembler::complete(PtxKernel &read,
                         const CompiledFunctions &assembled) const {
  Kernel &kernel = read.kernel;
  kernel.architecture = architectureNumber(architecture);
  const auto own = assembled.find(kernel.mangledName);
  MachineCode lined;
  if (own != assembled.end()) {
    attachMachineCode(kernel, own->second);
    lined = kernel.program ? kernel.program->machineCode : lined;
  }
  // Another version of ptxas makes other code, to which the table does not fit.
  if (const auto real = built.find(kernel.mangledName); real != built.end())
    attachMachineCode(kernel, real->second);
  if (!lined.empty() && lined == kernel.program->machineCode)
    traceOrigins(read, own->second);
}

void addKernels(Report &report, const Target &target,
                const CudaToolkit &toolkit, const fs::path &scratch,
                std::vector<std::string> &warnings) {
  const Assembler assembler(target, toolkit);
  std::future<CompiledFunctions> assembling;
  if (assembler.reader.hasKernels() || target.built)
    assembling = std::async(std::launch::async,
                            [&] { return assembler.assemble(scratch); });
  std::vector<PtxKernel> kernels = assembler.reader.lower();

  CompiledFunctions assembled;
  try {
    if (assembling.valid())
      assembled = assembling.get();
  } catch (const Error &error) {
    if (assembler.built.empty())
      warnings.push_back(fmt::format("{}: no machine code for {}: {}",
                                     report.source, assembler.architecture,
                                     error.what()));
  }
  for (PtxKernel &read : kernels) {
    assembler.complete(read, assembled);
    (read.isDeviceFunction ? report.deviceFunctions : report.kernels)
        .push_back(std::move(read.kernel));
  }
  if (report.variables.empty())
    report.variables = assembler.reader.variables();
}

} // namespace gpufeat
