// The entry that libFuzzer and the replay share, and the targets' helpers.
#include "models/kernel/predict/Predictor.h"
#include "models/base/Error.h"
#include "models/base/Files.h"
#include "test/fuzz/Fuzz.h"

#include <cmath>
#include <csignal>
#include <sys/time.h>
#include <unistd.h>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

/// The sanitizers and the coverage make the evaluator some 50 times slower.
constexpr long kMaxCpuSeconds = 60;

struct ScratchFolder {
  fs::path path =
      fs::temp_directory_path() / fmt::format("gpufeat-fuzz-{}", getpid());

  ScratchFolder() { fs::create_directory(path); }
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
};

/// libFuzzer's own limit is on elapsed time, which a busy machine would break.
void limitCpuTime(long seconds) {
  std::signal(SIGPROF, [](int) { std::abort(); });
  const itimerval timer{.it_value = {seconds, 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

} // namespace

void require(bool holds, std::string_view property) {
  if (!holds)
    throw std::logic_error(fmt::format("it is not true that {}", property));
}

fs::path scratchFile(std::string_view name, std::string_view contents) {
  static const ScratchFolder folder;
  writeFileAtomically(folder.path / name, contents);
  return folder.path / name;
}

const Report &sampleReport() {
  static const Report report =
      loadReport(GPUFEAT_SOURCE_DIR "/test/formats/Inputs/report.json");
  return report;
}

void predictSoundly(const Kernel &kernel, const Launch &launch,
                    const Device *device, const Model *model) {
  static const Device &h100 = bundledDevice("h100");
  const Prediction prediction =
      predict(kernel, launch, device ? *device : h100,
              model ? *model : *bundledModel(), Cache::Warm);
  require(!prediction.unsetParameters.empty() ||
              (prediction.lowUs > 0 && prediction.lowUs <= prediction.timeUs &&
               prediction.timeUs <= prediction.highUs &&
               std::isfinite(prediction.highUs)),
          fmt::format("{} µs lies in a finite range: {} to {}",
                      prediction.timeUs, prediction.lowUs, prediction.highUs));
}

} // namespace gpufeat

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data,
                                      std::size_t size) {
  using namespace gpufeat;
  limitCpuTime(kMaxCpuSeconds);
  try {
    fuzz({reinterpret_cast<const char *>(data), size});
  } catch (const Error &error) {
    require(*error.what() != '\0', "a refusal names its cause");
  }
  limitCpuTime(0);
  return 0;
}
