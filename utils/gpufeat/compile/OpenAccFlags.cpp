// The three compilers agree on how to name folders and macros, and on little
// else.
#include "utils/gpufeat/compile/OpenAccFlags.h"
#include "utils/gpufeat/compile/Languages.h"

#include <algorithm>
#include <regex>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

bool matches(const std::string &text, const std::regex &pattern) {
  return std::regex_match(text, pattern);
}

bool isNvhpcSwitch(const std::string &flag) {
  return flag == "-acc" || flag.starts_with("-acc=") ||
         flag.starts_with("-ta=");
}

bool isC(const CompileCommand &command) {
  const auto language = std::ranges::find(command.flags, "-x");
  if (command.flags.end() - language > 1)
    return language[1] == "c";
  return command.file.extension() == ".c" &&
         fs::path(command.program).filename().string().find("++") ==
             std::string::npos;
}

} // namespace

bool compilesOpenAcc(const CompileCommand &command) {
  static const std::regex ending(R"(\.(c|C|cc|cp|cpp|CPP|cxx|c\+\+))");
  if (!matches(command.file.extension(), ending) ||
      command.compiler == Compiler::Nvcc ||
      std::ranges::any_of(command.flags, [](const std::string &flag) {
        return flag == "cuda" || flag == "-xcuda";
      }))
    return false;
  return (command.file.extension() == ".c" && !command.fromBuild) ||
         std::ranges::any_of(command.flags,
                             [](const std::string &flag) {
                               return flag == "-fopenacc" ||
                                      isNvhpcSwitch(flag);
                             }) ||
         hasPragma(command.resolve(command.file), "acc");
}

Translation translateOpenAccFlags(const CompileCommand &command) {
  static const std::regex withValue(
      "-[IDU]|-isystem|-iquote|-idirafter|-include|-imacros|--sysroot");
  static const std::regex kept(
      "-[IDU].+|-i(system|quote|dirafter).+|--sysroot=.+|--gcc-toolchain=.+|"
      "-stdlib=.+|-ansi|-pthread|-O[0-3s]|-f(un)?signed-char|-fms-extensions|"
      "-fno-(exceptions|rtti)|-m(arch=native|avx.*|sse.*|fma)");
  static const std::regex standard(
      R"(-(?:-?std=|-|(?=c\d))((?:c|gnu)(?:\+\+)?\d\w))");
  const std::string program = fs::path(command.program).filename();
  Translation result{{"-x", isC(command) ? "c" : "c++", "-D_OPENACC=201711"}};
  const std::vector<std::string> &flags = command.flags;
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string &flag = flags[i];
    const bool hasNext = i + 1 < flags.size();
    if (std::smatch parts; std::regex_match(flag, parts, standard))
      result.flags.push_back("-std=" + parts.str(1));
    else if (matches(flag, withValue) && hasNext)
      result.flags.insert(result.flags.end(), {flag, flags[++i]});
    else if (matches(flag.substr(0, 64), kept))
      result.flags.push_back(flag);
    else if (flag == "-o" && hasNext)
      result.object = flags[++i];
    else if (flag.starts_with('-'))
      result.dropped.push_back(flag);
  }
  if (program.starts_with("nvc") || program.starts_with("pgc") ||
      std::ranges::any_of(flags, isNvhpcSwitch))
    result.flags.emplace_back("-fplugin-arg-gpufeat-compiler=nvhpc");
  result.flags.insert(result.flags.end(),
                      {"-Wno-everything", "-fno-color-diagnostics",
                       "-fno-caret-diagnostics", "-fno-crash-diagnostics"});
  return result;
}

} // namespace gpufeat
