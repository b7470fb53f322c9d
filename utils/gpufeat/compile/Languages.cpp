#include "utils/gpufeat/compile/Languages.h"

#include "models/base/Text.h"
#include "models/formats/report/SourceText.h"

#include <regex>

namespace gpufeat {

bool hasPragma(const std::filesystem::path &file,
               const std::string &directive) {
  constexpr std::size_t kLongestStart = 80;
  const std::string text = readSourceText(file);
  std::optional<std::regex> pattern;
  for (std::size_t at = 0;
       (at = text.find("ragma", at + 1)) != std::string::npos;) {
    if (!pattern)
      pattern.emplace(R"(^[Pp]ragma[ \t("]+)" + directive + R"(\b)");
    if (std::regex_search(text.substr(at - 1, kLongestStart), *pattern))
      return true;
  }
  return false;
}

std::string unsupportedLanguage(const CompileCommand &command) {
  const std::filesystem::path file = command.resolve(command.file);
  const std::string ending = lowerCase(file.extension().string());
  const auto endsIn = [&](std::string_view endings) {
    return std::ranges::count(splitWords(endings, " "), ending) != 0;
  };
  const auto hasFlag = [&](std::string_view flag) {
    return std::ranges::count(command.flags, flag) != 0;
  };
  if (endsIn(".f .for .ftn .fpp .f77 .f90 .f95 .f03 .f08 .f18 .cuf"))
    return "Fortran source is not supported: link the program with gfortran "
           "-fopenacc -foffload=nvptx-none, and give the executable";
  if (endsIn(".ll .bc"))
    return "LLVM IR is not supported: give the PTX that is made from it";
  if (endsIn(".py"))
    return "Python is not read: give the kernel's PTX, which is asm[\"ptx\"] "
           "of a "
           "compiled Triton kernel, and what compile_ptx returns in Numba";
  if (ending == ".cu" || command.compiler == Compiler::Nvcc)
    return "";
  const std::string text = readSourceText(file);
  if (ending == ".hip" || hasFlag("hip") || hasFlag("-xhip") ||
      (text.find("<hip/hip_runtime.h>") != std::string::npos &&
       text.find("<cuda") == std::string::npos))
    return "HIP source is not supported: build it for NVIDIA's GPUs "
           "(HIP_PLATFORM=nvidia), and give the object";
  if (hasPragma(file, "omp[ \t]+target") && !hasPragma(file, "acc"))
    return "OpenMP target is not supported: only CUDA and OpenACC source is "
           "read";
  if (text.find('\0') != std::string::npos)
    return "it is neither source text nor an ELF object, archive, library or "
           "executable";
  return "";
}

} // namespace gpufeat
