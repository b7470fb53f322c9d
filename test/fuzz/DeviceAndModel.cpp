// A device file, or a model without its checksum; and a prediction with it.
#include "models/formats/hardware/DeviceFile.h"
#include "models/formats/launch/Arguments.h"
#include "models/kernel/predict/Model.h"
#include "test/fuzz/Fuzz.h"
#include "test/unit/ModelChecksum.h"

void gpufeat::fuzz(std::string_view input) {
  const Kernel &kernel = sampleReport().kernels.front();
  const Launch launch{{1}, {4}, 0, parseArguments("@0 @1 @2 @3 2", kernel)};
  if (!input.starts_with('{')) {
    const Model model = parseModel(withModelChecksum(std::string(input)));
    return predictSoundly(kernel, launch, nullptr, &model);
  }
  const Device device = parseDevice(input, "a device");
  const std::string saved = formatDevice(device);
  require(formatDevice(parseDevice(saved, "its copy")) == saved,
          "a device survives saving and loading");
  predictSoundly(kernel, launch, &device);
}
