// One table says what each of nvcc's options means for Clang. An option that is
// not in it takes no value and leaves the device code alone.
#include "utils/gpufeat/compile/Flags.h"

#include "models/base/Error.h"
#include "models/base/Text.h"

#include <algorithm>
#include <map>

namespace gpufeat {
namespace {

enum class Meaning : std::uint8_t {
  Switch,  ///< No value; becomes `clang`, if there is one.
  Ignored, ///< Has a value.
  Value,   ///< Likewise, with the value appended.
  List,    ///< Likewise for each comma-separated item.
  Mode,    ///< Sets the mode `clang`, where the last one counts.
  Enable,  ///< No value; sets the mode `clang` to true.
  HostFlags,
  Architecture,
  Output
};

struct Option {
  std::string_view shortName, longName;
  Meaning meaning;
  std::string_view clang;
};

using enum Meaning;
// clang-format off
constexpr Option kOptions[] = {
    {"D", "define-macro", List, "-D"},
    {"U", "undefine-macro", List, "-U"},
    {"I", "include-path", List, "-I"},
    {"isystem", "system-include", List, "-isystem"},
    {"include", "pre-include", List, "--include="},
    {"std", "std", Value, "-std="},
    {"ftemplate-depth", "ftemplate-depth", Value, "-ftemplate-depth="},
    {"default-stream", "default-stream", Mode, "default-stream"},
    {"Xcompiler", "compiler-options", HostFlags},
    {"Xptxas", "ptxas-options", List, "-Xcuda-ptxas"},
    {"maxrregcount", "maxrregcount", Mode, "maxrregcount"},
    {"arch", "gpu-architecture", Architecture},
    {"code", "gpu-code", Architecture},
    {"gencode", "generate-code", Architecture},
    {"rdc", "relocatable-device-code", Mode, "rdc"},
    {"dc", "device-c", Enable, "rdc"},
    {"G", "device-debug", Enable, "debug"},
    {"dopt", "dopt", Mode, "dopt"},
    {"use_fast_math", "use_fast_math", Enable, "fast-math"},
    {"ftz", "ftz", Mode, "ftz"},
    {"prec-div", "prec-div", Mode, "prec-div"},
    {"prec-sqrt", "prec-sqrt", Mode, "prec-sqrt"},
    {"fmad", "fmad", Mode, "fmad"},
    {"extended-lambda", "extended-lambda", Switch, "-D__CUDACC_EXTENDED_LAMBDA__"},
    {"expt-extended-lambda", "expt-extended-lambda", Switch, "-D__CUDACC_EXTENDED_LAMBDA__"},
    {"expt-relaxed-constexpr", "expt-relaxed-constexpr", Switch, "-D__CUDACC_RELAXED_CONSTEXPR__"},
    {"o", "output-file", Output},
    // These matter only to nvcc's own compile.
    {"restrict", "restrict", Switch}, {"ccbin", "compiler-bindir", Value},
    {"extra-device-vectorization", "extra-device-vectorization", Switch},
    {"allow-unsupported-compiler", "allow-unsupported-compiler", Switch},
    {"Ofc", "Ofast-compile", Value}, {"jtd", "jump-table-density", Value},
    {"device-stack-protector", "device-stack-protector", Value},
    // -O is for the host: nvcc always optimises device code.
    {"O", "optimize", Ignored}, {"opt-info", "optimization-info", Ignored},
    {"x", "x", Ignored}, {"m", "machine", Ignored}, {"t", "threads", Ignored},
    {"l", "library", Ignored}, {"L", "library-path", Ignored},
    {"MF", "dependency-output", Ignored}, {"MT", "dependency-target-name", Ignored},
    {"arbin", "archiver-binary", Ignored},
    {"cudart", "cudart", Ignored}, {"cudadevrt", "cudadevrt", Ignored},
    {"odir", "output-directory", Ignored}, {"ldir", "libdevice-directory", Ignored},
    {"keep-dir", "keep-dir", Ignored}, {"target-dir", "target-directory", Ignored},
    {"Xlinker", "linker-options", Ignored}, {"Xnvlink", "nvlink-options", Ignored},
    {"Xarchive", "archive-options", Ignored}, {"Xfatbin", "fatbin-options", Ignored},
    {"Xcudafe", "cudafe-options", Ignored}, {"Xcicc", "cicc-options", Ignored},
    {"Werror", "Werror", Ignored}, {"diag-error", "diag-error", Ignored},
    {"diag-suppress", "diag-suppress", Ignored}, {"diag-warn", "diag-warn", Ignored},
    {"split-compile", "split-compile", Ignored}, {"time", "time", Ignored},
    {"ftemplate-backtrace-limit", "ftemplate-backtrace-limit", Ignored},
    {"static-global-template-stub", "static-global-template-stub", Ignored},
    {"device-entity-has-hidden-visibility", "device-entity-has-hidden-visibility", Ignored},
    {"split-compile-extended", "split-compile-extended", Ignored},
    {"fdevice-time-trace", "fdevice-time-trace", Ignored},
    {"brief-diag", "brief-diagnostics", Ignored}, {"hls", "host-linker-script", Ignored},
    {"frandom-seed", "frandom-seed", Ignored}, {"sanitize", "sanitize", Ignored},
    {"compress-mode", "compress-mode", Ignored}, {"e", "entries", Ignored}};
// clang-format on

/// Finds `-name`, `--name`, either with `=value`, and `-Dvalue`.
const Option *findOption(std::string_view flag,
                         std::optional<std::string> &value) {
  if (!flag.starts_with('-'))
    return nullptr;
  const size_t equals = flag.find('=');
  const std::string_view name =
      flag.substr(0, equals).substr(flag.starts_with("--") ? 2 : 1);
  for (const Option &option : kOptions)
    if (name == option.shortName || name == option.longName) {
      if (equals != std::string_view::npos)
        value = flag.substr(equals + 1);
      return &option;
    }
  for (const Option &option : kOptions)
    if (option.meaning == List &&
        flag.substr(1).starts_with(option.shortName)) {
      value = flag.substr(1 + option.shortName.size());
      return &option;
    }
  return nullptr;
}

/// A comma separates items, unless it is escaped or between double quotes.
std::vector<std::string> splitList(std::string_view text) {
  std::vector<std::string> items(1);
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    quoted ^= text[i] == '"';
    if (text.substr(i).starts_with("\\,"))
      items.back() += text[++i];
    else if (text[i] == ',' && !quoted)
      items.emplace_back();
    else
      items.back() += text[i];
  }
  std::erase(items, "");
  return items;
}

/// nvcc preprocesses device code with the host compiler, so these reach it.
bool changesHostLanguage(std::string_view flag) {
  for (const std::string_view prefix :
       {"-D", "-U", "-I", "-std=", "-mavx", "-msse", "-mfma", "-mf16c",
        "-march=", "-fsigned-char", "-funsigned-char", "-fshort-", "-pthread",
        "-fms-extensions"})
    if (flag.starts_with(prefix))
      return true;
  return false;
}

class Translator {
public:
  void addHostFlag(const std::string &flag) {
    if (flag == "-fopenmp")
      result.flags.emplace_back("-D_OPENMP=201511");
    else if (changesHostLanguage(flag))
      result.flags.push_back(flag);
    else
      return result.dropped.push_back(flag);
    result.nvccFlags.insert(result.nvccFlags.end(), {"-Xcompiler", flag});
  }

  void add(const Option &option, const std::string &value) {
    const std::string clang(option.clang);
    keepForNvcc(option, value);
    switch (option.meaning) {
    case Switch:
    case Value:
      if (!clang.empty())
        result.flags.push_back(clang + value);
      break;
    case List:
      for (const std::string &item : splitList(value))
        if (!clang.starts_with("-X"))
          result.flags.push_back(clang + item);
        else
          for (const std::string &word : splitCommandLine(item))
            result.flags.insert(result.flags.end(), {clang, word});
      break;
    case Mode:
    case Enable:
      modes[clang] = option.meaning == Mode ? value : "true";
      break;
    case HostFlags:
      for (const std::string &item : splitList(value))
        for (const std::string_view word : splitWords(item, " \""))
          addHostFlag(std::string(word));
      break;
    case Architecture:
      addArchitectures(
          value, option.shortName == "arch" ? implied : result.architectures);
      break;
    case Output:
      result.object = value;
      break;
    case Ignored:
      break;
    }
  }

  Translation finish() {
    const bool fast = isOn("fast-math", false);
    const auto addIf = [&](bool condition, std::vector<std::string> flags) {
      if (condition)
        result.flags.insert(result.flags.end(), flags.begin(), flags.end());
    };
    const bool debug = isOn("debug", false) && !modes.contains("dopt");
    addIf(true, {debug ? "-O0" : "-O3"});
    addIf(fast, {"-fgpu-approx-transcendentals", "-D__USE_FAST_MATH__"});
    addIf(isOn("ftz", fast), {"-fgpu-flush-denormals-to-zero"});
    addIf(!isOn("prec-div", !fast), {"-Xarch_device", "-fapprox-func"});
    addIf(isOn("prec-sqrt", !fast),
          {"-mllvm", "-nvvm-reflect-add=__CUDA_PREC_SQRT=1"});
    addIf(!isOn("fmad", true),
          {"-ffp-contract=off", "-Xcuda-ptxas", "--fmad=false"});
    addIf(modes["default-stream"] == "per-thread",
          {"-DCUDA_API_PER_THREAD_DEFAULT_STREAM"});
    addIf(!modes["maxrregcount"].empty(),
          {"-Xcuda-ptxas", "--maxrregcount=" + modes["maxrregcount"]});
    result.relocatable = isOn("rdc", false);
    if (result.architectures.empty())
      result.architectures = implied;
    return std::move(result);
  }

  Translation result;

private:
  void keepForNvcc(const Option &option, const std::string &value) {
    const std::string name = "--" + std::string(option.longName);
    if (option.clang == "rdc")
      return;
    if (option.meaning == Switch || option.meaning == Enable)
      result.nvccFlags.push_back(name);
    else if (option.meaning == Value || option.meaning == List ||
             option.meaning == Mode)
      result.nvccFlags.push_back(name + "=" + value);
  }

  bool isOn(const std::string &mode, bool otherwise) const {
    const auto found = modes.find(mode);
    return found == modes.end() ? otherwise : found->second == "true";
  }

  /// `arch=compute_80,code=[sm_86,compute_80]` means sm_86, and
  /// `code=compute_80` alone means sm_80.
  static void addArchitectures(std::string_view value,
                               std::vector<std::string> &architectures) {
    const bool hasReal = value.find("sm_") != std::string_view::npos;
    for (const std::string_view word : splitWords(value, ",=[]\"\\"))
      if (word.starts_with(hasReal ? "sm_" : "compute_"))
        architectures.push_back("sm" +
                                std::string(word.substr(word.find('_'))));
  }

  std::map<std::string, std::string> modes;
  std::vector<std::string> implied;
};

} // namespace

Translation translateNvccFlags(const std::vector<std::string> &flags,
                               const CompileCommand &command) {
  Translator translator;
  for (size_t i = 0; i < flags.size(); ++i) {
    std::string spelling = flags[i];
    std::optional<std::string> value;
    const Option *option = findOption(spelling, value);
    if (!option) {
      // nvcc can pass what it does not know on to the host compiler.
      if (!spelling.empty() &&
          command.resolve(spelling) != command.resolve(command.file))
        translator.addHostFlag(spelling);
      continue;
    }
    if (!value && option->meaning != Switch && option->meaning != Enable) {
      if (++i == flags.size())
        throw Error("{} needs a value", spelling);
      value = flags[i];
      spelling += " " + flags[i];
    }
    translator.add(*option, value.value_or(""));
    if (option->meaning == Ignored)
      translator.result.dropped.push_back(spelling);
  }
  return translator.finish();
}

bool hasNvccOnlyFlag(const std::vector<std::string> &flags) {
  return std::ranges::any_of(flags, [](const std::string &flag) {
    std::optional<std::string> value;
    const Option *option = findOption(flag, value);
    if (!option)
      return flag == "-lineinfo" || flag == "--generate-line-info";
    return option->meaning == List
               ? option->shortName == "Xptxas"
               : option->meaning != Value && option->meaning != Output &&
                     option->meaning != Ignored;
  });
}

} // namespace gpufeat
