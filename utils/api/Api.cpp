// The C API. No exception crosses it.
#include "utils/api/gpufeat.h"

#include "models/base/Error.h"
#include "models/base/Text.h"
#include "models/formats/launch/Arguments.h"
#include "models/launches/answer/Answer.h"

struct gpufeat_predictor {
  gpufeat_predictor(gpufeat::Question question, gpufeat::ReportSet loaded)
      : reports(std::move(loaded)), answerer(reports, std::move(question)) {}

  gpufeat::ReportSet reports;
  gpufeat::Answerer answerer;
};

namespace gpufeat {
namespace {

thread_local std::string lastError;

std::string orEmpty(const char *text) { return text ? text : ""; }

template <class Struct> Struct &checked(Struct *given, std::string_view name) {
  if (!given || given->size < sizeof(Struct))
    throw Error("{} is null, or its size is not set", name);
  return *given;
}

Question questionOf(const gpufeat_options &options) {
  Question question{.model = chooseModel(orEmpty(options.model)),
                    .cache = options.cold_cache ? Cache::Cold : Cache::Warm};
  if (options.device)
    question.device = findDevice(options.device);
  for (const char *const *hint = options.hints; hint && *hint; ++hint)
    question.hints.push_back(UserHint::read(*hint, "gpufeat_open", ""));
  return question;
}

Launch launchOf(const gpufeat_launch &given, const Kernel &kernel) {
  const auto dimensions = [](const std::uint32_t *extents) {
    return Dim3{extents[0], std::max(extents[1], 1U), std::max(extents[2], 1U)};
  };
  Launch launch{dimensions(given.grid), dimensions(given.block),
                given.dynamic_shared_bytes};
  if (given.arguments && given.arguments_text)
    throw Error("give arguments or arguments_text, not both");
  if (!given.arguments)
    launch.arguments = parseArguments(orEmpty(given.arguments_text), kernel);
  for (size_t i = 0; given.arguments && i < kernel.parameters.size(); ++i) {
    const auto *bytes = static_cast<const std::uint8_t *>(given.arguments[i]);
    if (!bytes)
      throw Error("the pointer to {} is null", parameterName(kernel, i));
    launch.arguments.push_back({{bytes, bytes + kernel.parameters[i].bytes}});
  }
  return launch;
}

} // namespace
} // namespace gpufeat

using namespace gpufeat;

gpufeat_predictor *gpufeat_open(const char *const *reports, size_t count,
                                const gpufeat_options *options) try {
  if (!reports || count == 0)
    throw Error("no report is given");
  std::vector<std::filesystem::path> paths;
  for (size_t i = 0; i < count; ++i)
    paths.emplace_back(orEmpty(reports[i]));
  std::vector<std::string> errors;
  ReportSet loaded = ReportSet::load(paths, errors);
  if (!errors.empty())
    throw Error("{}", errors.front());
  Question question =
      questionOf(options ? checked(options, "options") : gpufeat_options{});
  for (const UserHint &hint : question.hints)
    if (!hint.appliesTo(loaded))
      throw Error("{}", hint.describeMismatch());
  return new gpufeat_predictor{std::move(question), std::move(loaded)};
} catch (const std::exception &error) {
  lastError = error.what();
  return nullptr;
}

int gpufeat_predict(const gpufeat_predictor *predictor,
                    const gpufeat_launch *launch,
                    gpufeat_prediction *prediction) try {
  if (!predictor)
    throw Error("the predictor is null");
  const gpufeat_launch &given = checked(launch, "the launch");
  gpufeat_prediction &result = checked(prediction, "the prediction");
  result = {.size = result.size};
  const Answerer &answerer = predictor->answerer;
  const FoundKernel found =
      answerer.findKernel(orEmpty(given.kernel), orEmpty(given.source));
  const Answer answer =
      answerer.launch(found, launchOf(given, *found.kernel), {});
  if (!answer.error.empty())
    throw Error("{}", answer.error);
  if (!answer.prediction)
    throw Error("the time depends on {}",
                listSome({answer.unset.begin(), answer.unset.end()}));
  result.time_us = answer.prediction->timeUs.value;
  result.low_us = answer.prediction->timeUs.low;
  result.high_us = answer.prediction->timeUs.high;
  result.data_dependent = answer.prediction->dataDependent;
  limitOf(*answer.prediction).copy(result.limit, sizeof result.limit - 1);
  return 0;
} catch (const std::exception &error) {
  lastError = error.what();
  return -1;
}

void gpufeat_close(gpufeat_predictor *predictor) { delete predictor; }

const char *gpufeat_last_error() { return lastError.c_str(); }

const char *gpufeat_version() { return GPUFEAT_VERSION; }
