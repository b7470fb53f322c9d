// One table says which of nvcc's options shape the device code, and what they
// mean for Clang, which reads the host code. An option that is not in it takes
// no value and leaves the device code alone.
#include "utils/gpufeat/compile/Flags.h"

#include "models/base/Error.h"
#include "models/base/Text.h"

#include <algorithm>
#include <utility>

namespace gpufeat {
namespace {

enum class Meaning : std::uint8_t {
  Switch,  ///< No value; becomes `clang`, if there is one.
  Ignored, ///< Has a value.
  Value,   ///< Likewise, with the value appended.
  List,    ///< Likewise for each comma-separated item.
  Mode,    ///< Has a value that decides what Clang gets.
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
    {"default-stream", "default-stream", Mode},
    {"Xcompiler", "compiler-options", HostFlags},
    {"arch", "gpu-architecture", Architecture},
    {"code", "gpu-code", Architecture},
    {"gencode", "generate-code", Architecture},
    {"rdc", "relocatable-device-code", Mode},
    {"dc", "device-c", Switch},
    {"extended-lambda", "extended-lambda", Switch, "-D__CUDACC_EXTENDED_LAMBDA__"},
    {"expt-extended-lambda", "expt-extended-lambda", Switch, "-D__CUDACC_EXTENDED_LAMBDA__"},
    {"expt-relaxed-constexpr", "expt-relaxed-constexpr", Switch, "-D__CUDACC_RELAXED_CONSTEXPR__"},
    {"o", "output-file", Output},
    // These matter only to nvcc's own compile.
    {"G", "device-debug", Switch}, {"dopt", "dopt", Value},
    {"use_fast_math", "use_fast_math", Switch}, {"ftz", "ftz", Value},
    {"prec-div", "prec-div", Value}, {"prec-sqrt", "prec-sqrt", Value},
    {"fmad", "fmad", Value}, {"maxrregcount", "maxrregcount", Value},
    {"Xptxas", "ptxas-options", Value}, {"Xcicc", "cicc-options", Value},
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
    {"Xcudafe", "cudafe-options", Ignored},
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

/// The host compiler's options whose value may be the next word.
bool takesHostValue(std::string_view flag) {
  return std::ranges::count(
             splitWords(
                 "-I -D -U -include -imacros -isystem -iquote -idirafter", " "),
             flag) != 0;
}

/// "sm_80" for each `sm_80`, `compute_80` or `lto_80` that starts with
/// `prefix`.
std::vector<std::string> architecturesIn(std::string_view value,
                                         std::string_view prefix) {
  std::vector<std::string> names;
  for (const std::string_view word : splitWords(value, ",=[]\"\\"))
    if (word.starts_with(prefix) && word.find('_') != std::string_view::npos)
      names.push_back("sm" + std::string(word.substr(word.find('_'))));
  return names;
}

class Translator {
public:
  void addHostFlag(const std::string &flag) {
    const bool isValue = std::exchange(awaitsValue, false);
    awaitsValue = !isValue && takesHostValue(flag);
    if (flag == "-fopenmp")
      result.flags.emplace_back("-D_OPENMP=201511");
    else if (isValue || awaitsValue || changesHostLanguage(flag))
      result.flags.push_back(flag);
    else
      return result.dropped.push_back(flag);
    result.nvccFlags.insert(result.nvccFlags.end(), {"-Xcompiler", flag});
  }

  void add(const Option &option, const std::string &value) {
    const std::string clang(option.clang),
        name = "--" + std::string(option.longName);
    if (option.shortName == "rdc" || option.shortName == "dc") {
      result.relocatable = value != "false";
      return;
    }
    switch (option.meaning) {
    case Switch:
    case Value:
    case Mode:
      result.nvccFlags.push_back(option.meaning == Switch ? name
                                                          : name + "=" + value);
      if (!clang.empty())
        result.flags.push_back(clang + value);
      if (option.meaning == Mode && value == "per-thread")
        result.flags.emplace_back("-DCUDA_API_PER_THREAD_DEFAULT_STREAM");
      break;
    case List:
      result.nvccFlags.push_back(name + "=" + value);
      for (const std::string &item : splitList(value))
        result.flags.push_back(clang + item);
      break;
    case HostFlags:
      for (const std::string &item : splitList(value))
        for (const std::string_view word : splitWords(item, " \""))
          addHostFlag(std::string(word));
      break;
    case Architecture:
      if (option.shortName == "gencode")
        addArchitectures(value.substr(0, value.find("code=")), value);
      else
        (option.shortName == "arch" ? arch : code) += "," + value;
      break;
    case Output:
      result.object = value;
      break;
    case Ignored:
      break;
    }
  }

  Translation finish() {
    addArchitectures(arch, code.empty() ? arch : code);
    return std::move(result);
  }

  Translation result;

private:
  /// `arch=compute_80` with `code=[sm_86,compute_80]` means sm_86, and with
  /// `code=compute_80` alone means sm_80.
  void addArchitectures(std::string_view from, std::string_view to) {
    const std::vector<std::string> virtuals = architecturesIn(from, "");
    std::vector<std::string> reals = architecturesIn(to, "sm_");
    if (reals.empty())
      reals = architecturesIn(to, "");
    for (const std::string &real : reals)
      result.architectures[real] = virtuals.size() == 1 ? virtuals[0] : real;
  }

  std::string arch, code;
  bool awaitsValue = false;
};

/// nvcc's own -Werror names kinds of warnings. A bare one is the host
/// compiler's.
bool isBareWerror(const Option &option, std::string_view next) {
  return option.shortName == "Werror" &&
         (next.empty() || next.starts_with('-') ||
          next.find_first_of("./") != std::string_view::npos);
}

} // namespace

Translation translateNvccFlags(const std::vector<std::string> &flags,
                               const CompileCommand &command) {
  Translator translator;
  for (size_t i = 0; i < flags.size(); ++i) {
    std::string spelling = flags[i];
    std::optional<std::string> value;
    const Option *option = findOption(spelling, value);
    if (!option ||
        (!value &&
         isBareWerror(*option, i + 1 < flags.size() ? flags[i + 1] : ""))) {
      // nvcc can pass what it does not know on to the host compiler.
      if (!spelling.empty() &&
          command.resolve(spelling) != command.resolve(command.file))
        translator.addHostFlag(spelling);
      continue;
    }
    if (!value && option->meaning != Switch) {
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
    return option->meaning != List && option->meaning != Output &&
           option->meaning != Ignored &&
           (option->meaning != Value || option->clang.empty());
  });
}

} // namespace gpufeat
