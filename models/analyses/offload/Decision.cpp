// Finds a crossover for each value of what is not varied, and then the rows.
#include "models/analyses/offload/Decision.h"

#include "models/base/Error.h"
#include "models/base/Parallel.h"
#include "models/launches/answer/Describe.h"
#include "models/launches/openacc/Sizes.h"

namespace gpufeat::offload {
namespace {

/// Each takes some tens of milliseconds.
constexpr std::size_t kMaxCurves = 1000;
/// Without settings, the rows reach this far to either side of the crossover.
constexpr double kShownFactor = 30;

/// 1, 3, 10, 30… around a crossover, and every power of ten without one.
std::vector<double> sizesToShow(const Crossover &crossover) {
  const bool crosses = crossover.size > 1;
  const double last =
      crosses ? crossover.size * kShownFactor : crossover.curve.rbegin()->first;
  std::vector<double> sizes;
  for (std::uint64_t power = 1; power <= last; power *= 10)
    for (const double size : {1. * power, 3. * power})
      if (size * kShownFactor >= crossover.size && size <= last &&
          (crosses || size == power) &&
          (crossover.largest == 0 || size <= crossover.largest))
        sizes.push_back(size);
  return sizes;
}

class Decider {
public:
  Decider(const Offloadable &subject, const System &system)
      : function(*subject.function), estimator(subject, system),
        decision{subject, complexityOf(function)} {}

  Decision run(const std::vector<Settings> &all,
               std::vector<std::string> varied) {
    for (std::string &name : varied)
      name = nameMeant(function, name);
    std::erase(varied, "");
    std::set<Settings> seen;
    for (Settings given : all) {
      std::erase_if(given, [&](const auto &setting) {
        return nameMeant(function, setting.first).empty();
      });
      if (seen.insert(given).second)
        decision.rows.push_back({given});
    }
    if (varied.empty())
      varied = sweptSize();
    chooseCurves(varied);
    parallelFor(decision.curves.size(),
                [&](std::size_t i) { findCurve(decision.curves[i]); });
    if (decision.rows.size() == 1)
      fillInSizes();
    parallelFor(decision.rows.size(),
                [&](std::size_t i) { estimate(decision.rows[i]); });
    addNotes();
    proposeEdits();
    return std::move(decision);
  }

private:
  Settings settingsOf(const Decision::Row &row) const {
    Settings settings;
    for (const auto &[spelling, value] : row.given)
      settings[nameMeant(function, spelling)] = value;
    return settings;
  }

  /// The first size that has several values, and a spatial one if there is one.
  std::vector<std::string> sweptSize() const {
    const Settings first = settingsOf(decision.rows.front()),
                   last = settingsOf(decision.rows.back());
    for (const bool spatial : {true, false})
      for (const Size &size : function.sizes)
        if (size.spatial == spatial && first.contains(size.name) &&
            first.at(size.name) != last.at(size.name))
          return {size.name};
    return {};
  }

  Names unsetIn(const Settings &settings) const {
    Names unset;
    for (const Size &size : function.sizes)
      if (!settings.contains(size.name) &&
          !function.defaults.contains(size.name))
        unset.insert(size.name);
    return unset;
  }

  void chooseCurves(const std::vector<std::string> &varied) {
    std::map<Settings, std::size_t> known;
    for (Decision::Row &row : decision.rows) {
      Ray ray = chooseRay(function, settingsOf(row), varied);
      const auto [entry, added] = known.emplace(ray.fixed, known.size());
      row.curve = entry->second;
      if (added)
        decision.curves.push_back({std::move(ray)});
    }
    if (known.size() > kMaxCurves)
      throw Error("more than {} crossovers: give several values to fewer names",
                  kMaxCurves);
  }

  void findCurve(Decision::Curve &curve) const try {
    if (!curve.ray.ratios.empty())
      curve.crossover = findCrossover(estimator, curve.ray);
  } catch (const Error &) {
    // The rows fail for the same cause, and name it.
    curve.crossover.reset();
  }

  /// A row that leaves what is varied unknown becomes one for each of some
  /// sizes.
  void fillInSizes() {
    const auto &[ray, crossover] = decision.curves.front();
    const Settings given = decision.rows.front().given;
    const Settings settings = settingsOf(decision.rows.front());
    if (std::ranges::all_of(ray.ratios, [&](const auto &varied) {
          return settings.contains(varied.first) ||
                 (!given.empty() && function.defaults.contains(varied.first));
        }))
      return;
    std::set<Settings> rows;
    for (const double size :
         crossover ? sizesToShow(*crossover) : std::vector{1.})
      rows.insert(ray.at(size));
    if (unsetIn(settings).empty()) {
      Settings usual = settings;
      for (const auto &[name, ratio] : ray.ratios)
        usual.emplace(name, function.defaults.find(name)->second);
      rows.insert(usual);
    }
    decision.rows.clear();
    for (const Settings &row : rows)
      decision.rows.push_back({row});
  }

  void estimate(Decision::Row &row) const try {
    const Settings settings = settingsOf(row);
    if (row.unset = unsetIn(settings); row.unset.empty())
      row.estimate = estimator.estimate(settings);
  } catch (const Error &error) {
    row.error = error.what();
  }

  void addNotes() {
    std::vector<std::string> &notes = decision.notes;
    const Settings last = settingsOf(decision.rows.back());
    for (const Size &size : function.sizes)
      if (!last.contains(size.name) && function.defaults.contains(size.name))
        notes.push_back(
            describeAssumption({{},
                                fmt::format("{} is taken as {}", size.name,
                                            function.defaults.at(size.name)),
                                "--set " + size.name + "=VALUE"}));
    if (const auto &estimate = decision.rows.back().estimate;
        estimate && overruns(function, estimate->settings))
      notes.push_back(fmt::format(
          "at {} it would overrun an array of a fixed size, whose copies are "
          "counted as they are declared",
          describeSettings(last)));
    if (estimator.timingsUsed() > 0)
      notes.push_back(fmt::format("corrected by {} timings of this function",
                                  estimator.timingsUsed()));
    for (const std::string &error : estimator.timingErrors())
      notes.push_back("a timing of this function is left out: " + error);
  }

  void proposeEdits() try {
    const auto &[ray, crossover] = decision.curves.front();
    if (decision.curves.size() > 1)
      throw Error("there are several crossovers; give one value to all that "
                  "is not varied");
    if (!crossover)
      throw Error("its work does not grow with any variable");
    if (crossover->kind == Crossover::Kind::Always)
      throw Error("the GPU is always faster");
    decision.edits = editsFor(function, ray, *crossover);
  } catch (const Error &error) {
    decision.noEdits = error.what();
  }

  const Function &function;
  const Estimator estimator;
  Decision decision;
};

} // namespace

Decision decide(const Offloadable &subject, const System &system,
                const std::vector<Settings> &settings,
                std::vector<std::string> varied) {
  return Decider(subject, system).run(settings, std::move(varied));
}

} // namespace gpufeat::offload
