// A kernel program, run for the launch in its extra key "launch": the grid's x
// and y, the block's x and y, then the arguments that are not pointers.
#include "models/base/Json.h"
#include "models/formats/launch/Arguments.h"
#include "models/kernel/features/Extraction.h"
#include "models/kernel/plan/Plan.h"
#include "models/kernel/predict/Model.h"
#include "models/kernel/predict/Predictor.h"
#include "test/fuzz/Fuzz.h"

#include <nlohmann/json.hpp>

void gpufeat::fuzz(std::string_view input) {
  constexpr std::size_t kGeometry = 4, kParameters = 16;
  Kernel kernel{.architecture = 90};
  std::vector<std::uint64_t> numbers;
  try {
    const nlohmann::json json = parseJson(input);
    kernel.program = json.get<Program>();
    for (const nlohmann::json &number : json.at("launch"))
      numbers.push_back(number.is_number_integer() ? number.get<std::uint64_t>()
                                                   : 1);
  } catch (const nlohmann::json::exception &) {
    return;
  }
  numbers.resize(kGeometry + kParameters, 100);

  Launch launch{{numbers[0], numbers[1]}, {numbers[2], numbers[3]}};
  kernel.parameters.resize(kParameters, {.bytes = sizeof(std::uint64_t)});
  for (std::size_t index = 0; index < kParameters; ++index)
    launch.arguments.push_back(
        numberArgument(numbers[kGeometry + index], kernel.parameters[index]));
  for (const Instruction &each : kernel.program->functions[0])
    if (const auto index = static_cast<std::size_t>(each.immediate);
        each.op == Op::Argument && each.type == Type::pointer() &&
        index < kParameters) {
      kernel.parameters[index].kind = Parameter::Kind::Pointer;
      launch.arguments[index].bytes.back() = index + 1;
    }
  // Many programs never end. A small budget tries far more of them, and
  // Report.cpp has the real one.
  constexpr Effort kHaste{
      .thoroughSteps = 1000, .maxSteps = 10'000, .samplingSteps = 1500};
  static const Device &device = bundledDevice("h100");
  const Features features = predict(kernel, Plan(*kernel.program), launch,
                                    device, nullptr, Cache::Warm, kHaste)
                                .features;
  const double timeUs =
      estimate(*bundledModel(), features, device, {}).timeUs.value;
  require(timeUs > 0 && std::isfinite(timeUs), "the time is finite");
}
