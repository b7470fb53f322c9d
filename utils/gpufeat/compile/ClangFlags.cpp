// Keeps a Clang command as it is, but for whatever would write into the build.
#include "utils/gpufeat/compile/Flags.h"

#include "models/base/Text.h"
#include "models/code/binary/DeviceCode.h"

#include <algorithm>
#include <fmt/format.h>

namespace gpufeat {
namespace {

bool startsWithAny(const std::string &flag,
                   std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) {
    return flag.starts_with(prefix);
  });
}

bool isDroppedWithValue(const std::string &flag) {
  return flag == "-o" || flag == "-x" || flag == "-MF" || flag == "-MT" ||
         flag == "-MQ" || flag == "-MJ" || flag == "--serialize-diagnostics";
}

bool isDropped(const std::string &flag) {
  return flag == "-c" || flag == "-S" || flag == "-E" || flag == "--" ||
         (flag.starts_with("-fplugin=") &&
          flag.find("gpufeat") != std::string::npos) ||
         startsWithAny(flag, {"-M", "-Wp,-M", "-save-temps", "--save-temps",
                              "-fsyntax-only", "-ftime-trace", "-save-stats",
                              "-fsave-optimization-record", "--coverage",
                              "-ftest-coverage", "-fplugin-arg-gpufeat-out=",
                              "-fplugin-arg-gpufeat-report="});
}

} // namespace

Translation translateClangFlags(const std::vector<std::string> &flags,
                                const CompileCommand &command) {
  Translation result;
  if (!command.fromBuild)
    result.flags.emplace_back("-O3");
  const std::filesystem::path source = command.resolve(command.file);
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string &flag = flags[i];
    const std::string value = flag.substr(flag.find('=') + 1);
    if (isDroppedWithValue(flag) && i + 1 < flags.size()) {
      if (flag == "-o")
        result.object = flags[i + 1];
      result.dropped.push_back(flag + " " + flags[++i]);
    } else if (isDropped(flag)) {
      result.dropped.push_back(flag);
    } else if (startsWithAny(flag, {"--offload-arch=", "--cuda-gpu-arch="})) {
      for (const std::string_view architecture : splitWords(value, ","))
        result.architectures.emplace(architecture, architecture);
    } else if (flag.starts_with("--cuda-path=")) {
      result.cudaFolder = command.resolve(value);
    } else if (flag == "-fgpu-rdc" || flag == "-fno-gpu-rdc") {
      result.relocatable = flag == "-fgpu-rdc";
    } else if (!flag.empty() && command.resolve(flag) != source) {
      result.flags.push_back(flag);
    }
  }
  return result;
}

std::map<std::string, std::string>
architecturesOf(const Translation &translation, const CudaToolkit &toolkit) {
  const auto supported = [&](const std::string &name) {
    return name.starts_with("sm_") &&
                   architectureNumber(name) < toolkit.oldestArchitecture()
               ? fmt::format("sm_{}", toolkit.oldestArchitecture())
               : name;
  };
  std::map<std::string, std::string> names;
  for (const auto &[real, from] : translation.architectures)
    if (real != "native")
      names[supported(real)] = supported(from);
  if (names.empty())
    names.emplace(kDefaultArchitecture, kDefaultArchitecture);
  return names;
}

} // namespace gpufeat
