// Reads and checks the plugin's options.
#include "plugin/driver/Options.h"

#include "models/base/Error.h"
#include "models/formats/hardware/System.h"
#include "models/launches/input/Assignments.h"

namespace gpufeat {
namespace {

bool parseSwitch(const std::string &value) {
  if (value.empty() || value == "1" || value == "true")
    return true;
  if (value == "0" || value == "false")
    return false;
  throw Error("the value must be true or false");
}

void applyOption(Options &options, std::vector<std::string> &assignments,
                 const std::string &key, const std::string &given) {
  const auto value = [&]() -> const std::string & {
    if (given.empty())
      throw Error("needs a value");
    return given;
  };
  if (key == "device") {
    options.question.device = findDevice(value());
  } else if (key == "set") {
    assignments.push_back(value());
    options.settings = parseSettings(assignments);
  } else if (key == "hint") {
    options.question.hints.push_back(
        UserHint::read(value(), "-fplugin-arg-gpufeat-hint", ""));
  } else if (key == "model") {
    options.question.model = chooseModel(value());
  } else if (key == "out") {
    options.outFolder = value();
  } else if (key == "report") {
    options.reportPath = value();
  } else if (key == "compiler") {
    options.forNvcc = value() == "nvcc";
    options.forNvhpc = given == "nvhpc";
    if (!options.forNvcc && !options.forNvhpc && given != "clang")
      throw Error("the value must be clang, nvcc or nvhpc");
  } else if (key == "system") {
    offload::findSystem(options.system = value());
  } else if (key == "report-only") {
    options.reportOnly = parseSwitch(given);
  } else if (key == "silence") {
    options.silence.add(value());
  } else if (key == "quiet") {
    options.quiet = parseSwitch(given);
  } else {
    throw Error("unknown option; the options are device, set, hint, model, "
                "system, out, report, silence and quiet");
  }
}

} // namespace

Options parseOptions(const std::vector<std::string> &arguments) {
  Options options{.settings = {Settings()}};
  std::vector<std::string> assignments;
  for (const std::string &argument : arguments) {
    const size_t equals = argument.find('=');
    try {
      applyOption(options, assignments, argument.substr(0, equals),
                  equals == std::string::npos ? ""
                                              : argument.substr(equals + 1));
    } catch (const std::exception &error) {
      throw Error("-fplugin-arg-gpufeat-{}: {}", argument, error.what());
    }
  }
  return options;
}

} // namespace gpufeat
