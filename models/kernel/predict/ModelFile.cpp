// A model as one CBOR file, so that replacing it is one step.
#include "models/base/Checksum.h"
#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Json.h"
#include "models/kernel/predict/Model.h"
#include "models/kernel/predict/Predictor.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <cstring>

asm(".pushsection .rodata\n"
    "kBundledModel: .incbin \"" GPUFEAT_BUNDLED_MODEL "\"\n"
    "kBundledModelEnd:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char kBundledModel[],
    kBundledModelEnd[];

namespace gpufeat {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormat = "gpufeat-model";
constexpr int kVersion = 2;
constexpr std::uint64_t kMaxModelBytes = 512ULL << 20;
constexpr unsigned kMaxDepth = 12;
constexpr std::size_t kChecksumBytes = 4;

template <class Number> Json pack(const std::vector<Number> &numbers) {
  const auto *bytes = reinterpret_cast<const std::uint8_t *>(numbers.data());
  return Json::binary({bytes, bytes + numbers.size() * sizeof(Number)});
}

template <class Number> std::vector<Number> unpack(const Json &json) {
  const auto &bytes = json.get_binary();
  std::vector<Number> numbers(bytes.size() / sizeof(Number));
  std::copy_n(bytes.data(), numbers.size() * sizeof(Number),
              reinterpret_cast<std::uint8_t *>(numbers.data()));
  return numbers;
}

bool allFinite(const std::vector<float> &numbers) {
  return std::ranges::all_of(
      numbers, [](float number) { return std::isfinite(number); });
}

Json pack(const Forest &forest) {
  return {{"depth", forest.depth},
          {"base", forest.base},
          {"inputs", pack(forest.inputs)},
          {"thresholds", pack(forest.thresholds)},
          {"leaves", pack(forest.leaves)}};
}

/// `positions` leads from the file's inputs to this version's.
Forest unpackForest(const Json &json,
                    const std::vector<std::uint8_t> &positions) {
  Forest forest{asCount(json.at("depth"), "depth"), json.at("base"),
                unpack<std::uint8_t>(json.at("inputs")),
                unpack<float>(json.at("thresholds")),
                unpack<float>(json.at("leaves"))};
  if (forest.depth > kMaxDepth ||
      forest.inputs.size() != forest.thresholds.size() ||
      forest.inputs.size() !=
          (forest.trees() << forest.depth) - forest.trees() ||
      !allFinite(forest.leaves))
    throw Error("its trees are damaged");
  for (std::uint8_t &input : forest.inputs) {
    if (input >= positions.size())
      throw Error("its trees are damaged");
    input = positions[input];
  }
  return forest;
}

Json pack(const RecordedKernel &kernel) {
  const Correction<Position> &correction = kernel.correction;
  return {{"name", kernel.identity.name},
          {"code", kernel.identity.code},
          {"positions", pack(correction.places)},
          {"weights", pack(std::vector<float>(correction.weights.begin(),
                                              correction.weights.end()))},
          {"spread", correction.spread}};
}

RecordedKernel unpackRecorded(const Json &json) {
  const auto weights = unpack<float>(json.at("weights"));
  RecordedKernel kernel{{json.at("name"), asCount(json.at("code"), "code")},
                        {{{weights.begin(), weights.end()}, json.at("spread")},
                         unpack<Position>(json.at("positions"))}};
  if (kernel.correction.places.size() != weights.size() ||
      !allFinite(weights) || !allFinite(unpack<float>(json.at("positions"))) ||
      !std::isfinite(kernel.correction.spread))
    throw Error("its recorded kernels are damaged");
  return kernel;
}

Model fromJson(const Json &json) {
  if (json.at("format") != kFormat)
    throw Error("it is not a gpufeat model");
  if (json.at("version") != kVersion && json.at("version") != 1)
    throw Error("it has version {}, and this gpufeat reads up to {}",
                json.at("version").dump(), kVersion);
  Model model{.isOutdated = json.at("version") == 1};
  for (const Json &lesson : json.value("lessons", Json::array()))
    model.lessons.push_back(
        {lesson.at("report"), lesson.at("device"), lesson.at("launches")});
  for (const auto &[name, value] : json.at("constants").items()) {
    const auto *info =
        std::ranges::find(kConstantTable, name, &ConstantInfo::name);
    if (info == kConstantTable.end() || !(value.get<double>() > 0))
      throw Error("its constant '{}' does not fit this gpufeat; retrain it",
                  name);
    model.constants.*info->field = value;
  }
  if (json.at("constants").size() != kConstantTable.size())
    throw Error("it lacks some of this gpufeat's constants; retrain it");
  std::vector<std::uint8_t> positions;
  model.lowest.assign(inputNames().size(), 0);
  model.highest.assign(inputNames().size(), INFINITY);
  for (const Json &input : json.at("inputs")) {
    const std::string name = input.at("name");
    const auto found = std::ranges::find(inputNames(), name);
    if (found == inputNames().end())
      throw Error(
          "it needs the feature '{}', which this gpufeat lacks; retrain it",
          name);
    positions.push_back(found - inputNames().begin());
    model.lowest[positions.back()] = input.at("lowest");
    model.highest[positions.back()] = input.at("highest");
  }
  model.correction = unpackForest(json.at("correction"), positions);
  for (const Json &kernel : json.value("recorded", Json::array()))
    model.recorded.push_back(unpackRecorded(kernel));
  std::ranges::sort(model.recorded, {}, &RecordedKernel::identity);
  for (std::size_t kind = 0; kind < model.ranges.size(); ++kind) {
    const Json &range = json.at("ranges").at(kind);
    model.ranges[kind] = {unpackForest(range.at("error"), positions),
                          range.at("low"), range.at("high")};
  }
  return model;
}

} // namespace

std::string serializeModel(const Model &model) {
  Json json{{"format", kFormat},
            {"version", kVersion},
            {"correction", pack(model.correction)},
            {"inputs", Json::array()}};
  for (const ConstantInfo &info : kConstantTable)
    json["constants"][std::string(info.name)] = model.constants.*info.field;
  for (std::size_t input = 0; input < model.lowest.size(); ++input)
    json["inputs"].push_back({{"name", inputNames()[input]},
                              {"lowest", model.lowest[input]},
                              {"highest", model.highest[input]}});
  for (const auto &[error, low, high] : model.ranges)
    json["ranges"].push_back(
        {{"error", pack(error)}, {"low", low}, {"high", high}});
  for (const RecordedKernel &kernel : model.recorded)
    json["recorded"].push_back(pack(kernel));
  for (const auto &[report, device, launches] : model.lessons)
    json["lessons"].push_back(
        {{"report", report}, {"device", device}, {"launches", launches}});
  std::string bytes;
  Json::to_cbor(json, bytes);
  if (bytes.size() + kChecksumBytes > kMaxModelBytes)
    throw Error("the model would be larger than the limit of {} bytes",
                kMaxModelBytes);
  const std::uint32_t sum = checksum(bytes);
  return bytes.append(reinterpret_cast<const char *>(&sum), kChecksumBytes);
}

Model parseModel(std::string_view bytes) {
  std::uint32_t sum = 0;
  const std::string_view body =
      bytes.substr(0, std::max(bytes.size(), kChecksumBytes) - kChecksumBytes);
  if (!body.empty())
    std::memcpy(&sum, bytes.data() + body.size(), kChecksumBytes);
  if (body.empty() || sum != checksum(body))
    throw Error("it is damaged or not a gpufeat model");
  try {
    return fromJson(parseCbor(body));
  } catch (const Json::exception &) {
    throw Error("it is damaged or not a gpufeat model");
  }
}

std::shared_ptr<const Model> bundledModel() {
  static const auto model = std::make_shared<const Model>(
      parseModel({&kBundledModel[0], &kBundledModelEnd[0]}));
  return model;
}

std::shared_ptr<const Model> loadModel(const std::filesystem::path &folder) {
  const std::filesystem::path path = folder / kModelFileName;
  const std::string bytes = readFile(path, kMaxModelBytes);
  try {
    return std::make_shared<const Model>(parseModel(bytes));
  } catch (const Error &error) {
    throw Error("cannot use the model {}: {}", path.string(), error.what());
  }
}

} // namespace gpufeat
