// The entry that libFuzzer and the replay share, and the targets' helpers.
#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/kernel/plan/PlanCache.h"
#include "models/kernel/predict/Predictor.h"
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
      predict(kernel, PlanCache().of(kernel), launch, device ? *device : h100,
              model ? model : bundledModel().get());
  require(!prediction.unsetParameters.empty() ||
              (prediction.timeUs.low > 0 &&
               prediction.timeUs.low <= prediction.timeUs.value &&
               prediction.timeUs.value <= prediction.timeUs.high &&
               std::isfinite(prediction.timeUs.high)),
          fmt::format("{} µs lies in a finite range: {} to {}",
                      prediction.timeUs.value, prediction.timeUs.low,
                      prediction.timeUs.high));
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
