#include "models/kernel/methods/TrainedMethod.h"

#include "models/base/Json.h"
#include "models/base/ParseFile.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace gpufeat {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scale, name, unit, mean, deviation)

namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormat = "gpufeat-method";
constexpr unsigned kVersion = 1;
constexpr std::uint64_t kMaxMethodBytes = 512ULL << 20;
/// Beyond these logarithms a time or its range would overflow.
constexpr double kLargestLogTime = 200, kWidestLogRange = 200;

/// The end of the names where there is none.
std::size_t launchInputOf(const Scale &input) {
  return std::ranges::find(launchInputNames(), input.name) -
         launchInputNames().begin();
}

/// Throws for a fraction or a negative number, which the library would cast.
std::uint32_t whole(const Json &number) {
  return number.get_ref<const Json::number_unsigned_t &>();
}

Json pack(const Tree &tree) {
  Json values = Json::array(), inputs = Json::array(), lefts = Json::array();
  for (const Tree::Node &node : tree.nodes) {
    values.push_back(node.value);
    inputs.push_back(node.input);
    lefts.push_back(node.left);
  }
  return {{"values", std::move(values)},
          {"inputs", std::move(inputs)},
          {"lefts", std::move(lefts)}};
}

Tree unpackTree(const Json &json, std::size_t inputCount) {
  const Json &values = json.at("values"), &inputs = json.at("inputs"),
             &lefts = json.at("lefts");
  Tree tree;
  for (std::size_t id = 0; id == 0 || id < values.size(); ++id) {
    const Tree::Node node{values.at(id), whole(inputs.at(id)),
                          whole(lefts.at(id))};
    if (node.left != 0 && (node.left <= id || node.left >= values.size() - 1 ||
                           node.input >= inputCount))
      throw Error("its trees are damaged");
    tree.nodes.push_back(node);
  }
  return tree;
}

Regressor unpackRegressor(const Json &json) {
  Regressor regressor{json.at("inputs"),          json.at("log_mean"),
                      json.at("log_deviation"),   json.at("base"),
                      json.at("weights"),         json.at("gamma"),
                      json.at("support_weights"), json.at("supports")};
  const std::size_t inputs = regressor.inputs.size();
  for (const Json &tree : json.at("trees"))
    regressor.trees.push_back(unpackTree(tree, inputs));
  if ((!regressor.weights.empty() && regressor.weights.size() != inputs) ||
      regressor.supports.size() != inputs * regressor.supportWeights.size() ||
      regressor.gamma < 0 || !(std::abs(regressor.logMean) < kLargestLogTime) ||
      std::ranges::any_of(
          regressor.inputs,
          [](const Scale &input) {
            return input.unit < 0 || input.deviation <= 0;
          }))
    throw Error("its weights do not fit its inputs");
  return regressor;
}

TrainedMethod unpackMethod(const Json &json) {
  if (json.at("format") != kFormat)
    throw Error("it is not a gpufeat model");
  if (const unsigned version = whole(json.at("version")); version != kVersion)
    throw Error("it has version {}, and this gpufeat reads {}", version,
                kVersion);
  const auto method = static_cast<Method>(
      std::ranges::find(kMethodNames, json.at("method").get<std::string>()) -
      kMethodNames.begin());
  TrainedMethod trained{method, json.at("target"), json.at("gpu"),
                        json.at("below"), json.at("above")};
  if (method > Method::Bsp || (!isLearner(method) && trained.gpu.empty()))
    throw Error("its method is unknown");
  if (trained.below > 0 || trained.above < 0 ||
      trained.above - trained.below > kWidestLogRange)
    throw Error("its range is damaged");
  if (isLearner(method))
    trained.regressor = unpackRegressor(json);
  if (method != Method::Bsp)
    return trained;
  const auto positive = [](double lambda) {
    return lambda > 0 ? lambda : throw Error("its lambdas are damaged");
  };
  trained.lambdas.typical = positive(json.at("typical_lambda"));
  for (const Json &each : json.at("lambdas"))
    trained.lambdas
        .byKernelAndGpu[{whole(each.at("name")), whole(each.at("code"))}] =
        positive(each.at("lambda"));
  return trained;
}

void checkUse(const TrainedMethod &trained, TaughtBy needed) {
  if (needed == TaughtBy::Table) {
    if (!trained.gpu.empty())
      throw Error("it predicts launches: give it to 'gpufeat predict'");
    return;
  }
  if (trained.gpu.empty())
    throw Error("it predicts a table's rows: give it to 'gpufeat apply'");
  for (const Scale &input : trained.regressor.inputs)
    if (launchInputOf(input) == launchInputNames().size())
      throw Error(
          "it needs the feature '{}', which this gpufeat lacks; retrain it",
          input.name);
}

double warmTimeUs(const TrainedMethod &trained, const Features &features,
                  const Device &device, Identity identity) {
  if (trained.method == Method::Roofline)
    return rooflineUs(features, device);
  if (trained.method == Method::Bsp)
    return bspUs(features, device) / trained.lambdas.of(identity);
  if (device.id != trained.gpu)
    throw Error("the {} model knows only the GPU that it was trained on, {}",
                nameOf(trained.method), trained.gpu);
  const std::vector<float> values = launchInputs(features, device);
  std::vector<float> scaled;
  for (const Scale &input : trained.regressor.inputs)
    scaled.push_back(input.apply(values[launchInputOf(input)]));
  return trained.regressor.predict(scaled);
}

class MethodInModel : public OtherMethod {
public:
  explicit MethodInModel(TrainedMethod trained) : trained(std::move(trained)) {}

  Ranged timeUs(const Features &features, const Device &device,
                const CodeProvenance &provenance,
                double coldFactor) const override {
    return withLogRange(
        coldFactor * warmTimeUs(trained, features, device, provenance.identity),
        std::hypot(trained.below, provenance.doubtBelow),
        std::hypot(trained.above, provenance.doubtAbove));
  }

private:
  TrainedMethod trained;
};

} // namespace

std::shared_ptr<const OtherMethod> asOtherMethod(TrainedMethod trained) {
  return std::make_shared<const MethodInModel>(std::move(trained));
}

std::string serializeMethod(const TrainedMethod &trained) {
  Json json{{"format", kFormat},
            {"version", kVersion},
            {"method", nameOf(trained.method)},
            {"target", trained.target},
            {"gpu", trained.gpu},
            {"below", trained.below},
            {"above", trained.above}};
  if (const Regressor &regressor = trained.regressor; isLearner(trained.method))
    json.update({{"inputs", regressor.inputs},
                 {"log_mean", regressor.logMean},
                 {"log_deviation", regressor.logDeviation},
                 {"base", regressor.base},
                 {"weights", regressor.weights},
                 {"gamma", regressor.gamma},
                 {"support_weights", regressor.supportWeights},
                 {"supports", regressor.supports},
                 {"trees", Json::array()}});
  for (const Tree &tree : trained.regressor.trees)
    json["trees"].push_back(pack(tree));
  if (trained.method == Method::Bsp)
    json["typical_lambda"] = trained.lambdas.typical;
  for (const auto &[identity, lambda] : trained.lambdas.byKernelAndGpu)
    json["lambdas"].push_back(
        {{"name", identity.name}, {"code", identity.code}, {"lambda", lambda}});
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

TrainedMethod parseMethod(std::string_view text) {
  try {
    return unpackMethod(parseJson(text));
  } catch (const Json::exception &) {
    throw Error("it is damaged or not a gpufeat model");
  }
}

TrainedMethod loadMethod(const std::filesystem::path &folder, TaughtBy needed) {
  return parseFile(folder / kMethodFileName, kMaxMethodBytes,
                   [&](std::string_view text) {
                     TrainedMethod trained = parseMethod(text);
                     checkUse(trained, needed);
                     return trained;
                   });
}

} // namespace gpufeat
