// A person gets rates with prefixes, and the nearest roof; a program gets every
// count, and the ceilings beside them.
#include "utils/gpufeat/views/RooflineViews.h"

#include "models/launches/answer/Describe.h"
#include "models/launches/answer/RunAnswer.h"

#include <fmt/format.h>

#include <cmath>

namespace gpufeat {
namespace {

using ReadPoint = std::function<Cell(const AnswerRow &, const RooflinePoint &)>;

/// Makes the columns that a row has only where it has a prediction.
class PointColumns {
public:
  PointColumns(const Answers &answers, Cell missing)
      : rows(answers.rows), missing(std::move(missing)) {
    for (const AnswerRow &row : rows)
      points.push_back(row.answer.prediction ? placeOnRoofline(row.answer)
                                             : RooflinePoint());
  }

  void add(std::string name, ReadPoint read, bool needsMeasurement = false) {
    columns.push_back({std::move(name),
                       [=, this, read = std::move(read)](const AnswerRow &row) {
                         return row.answer.prediction &&
                                        (row.measured || !needsMeasurement)
                                    ? read(row, points[&row - rows.data()])
                                    : missing;
                       }});
  }

  std::vector<AnswerColumn> columns;

private:
  const std::vector<AnswerRow> &rows;
  std::vector<RooflinePoint> points;
  Cell missing;
};

std::string describeRate(unsigned pipe, double perSecond) {
  return describeAmount(perSecond, pipe == kIntegerPipe ? "op/s" : "flop/s");
}

void addForPrograms(PointColumns &all, bool measured) {
  all.add("bound", [](auto &row, auto &) {
    return std::string(kBoundClasses[boundClassOf(*row.answer.prediction)]);
  });
  all.add("pipe",
          [](auto &, auto &p) { return std::string(kRoofPipes[p.pipe]); });
  all.add("gops_per_second", [](auto &, auto &p) {
    return p.operationsPerSecond(p.timeUs) / 1e9;
  });
  all.add("roof", [](auto &, auto &p) { return std::string(p.roof); });
  all.add("roof_percent",
          [](auto &, auto &p) { return 100 * p.roofUs / p.timeUs; });
  if (measured) {
    all.add(
        "measured_gops_per_second",
        [](auto &row, auto &p) {
          return p.operationsPerSecond(row.measured->typicalUs) / 1e9;
        },
        true);
    all.add(
        "measured_roof_percent",
        [](auto &row, auto &p) {
          return 100 * p.roofUs / row.measured->typicalUs;
        },
        true);
  }
  for (unsigned i = 0; i < kRoofPipes.size(); ++i)
    all.add(fmt::format("{}_ops", kRoofPipes[i]),
            [i](auto &, auto &p) { return std::round(p.operationsByPipe[i]); });
  all.add("peak_gops_per_second", [](auto &row, auto &p) {
    return ceilingsOf(*row.answer.device).pipes[p.pipe].perSecond / 1e9;
  });
  for (unsigned i = 0; i < kRoofLevels.size(); ++i) {
    const std::string level(kRoofLevels[i]);
    all.add(level + "_bytes",
            [i](auto &, auto &p) { return std::round(p.bytes[i]); });
    all.add(level + "_intensity",
            [i](auto &, auto &p) { return p.intensity(i); });
    all.add(level + "_peak_gb_per_second", [i](auto &row, auto &) {
      return ceilingsOf(*row.answer.device).levels[i].perSecond / 1e9;
    });
  }
}

void addForPeople(PointColumns &all, bool measured) {
  all.add("time", [](auto &, auto &p) { return describeTime(p.timeUs); });
  all.add("bound", [](auto &row, auto &) {
    return describeBound(*row.answer.prediction);
  });
  all.add("rate", [](auto &, auto &p) {
    return fmt::format("{} {}",
                       describeRate(p.pipe, p.operationsPerSecond(p.timeUs)),
                       kRoofPipes[p.pipe]);
  });
  for (unsigned i = 0; i < kRoofLevels.size(); ++i)
    all.add(fmt::format("op/B {}", kRoofLevels[i]), [i](auto &, auto &p) {
      const double value = p.intensity(i);
      return !std::isfinite(value) ? "-"
             : value >= 100        ? fmt::format("{:.0f}", value)
                                   : fmt::format("{:.3g}", value);
    });
  all.add("of roof", [](auto &, auto &p) { return describeRoof(p, p.timeUs); });
  if (!measured)
    return;
  all.columns.push_back({"measured", [](const AnswerRow &row) {
                           return row.measured
                                      ? describeTime(row.measured->typicalUs)
                                      : "-";
                         }});
  all.add(
      "measured of roof",
      [](auto &row, auto &p) {
        return describeRoof(p, row.measured->typicalUs);
      },
      true);
}

} // namespace

Sheet rooflineSheet(const Answers &answers, Format format) {
  const bool forPrograms = isForPrograms(format);
  PointColumns all(answers, forPrograms ? Cell() : Cell("-"));
  if (forPrograms) {
    all.columns = timeColumns(format);
    addForPrograms(all, answers.hasMeasurements());
  } else {
    addForPeople(all, answers.hasMeasurements());
  }
  Sheet sheet = answerSheet("gpufeat-roofline", answers, all.columns, format);
  for (size_t i = 0; !forPrograms && i < sheet.rows.size(); ++i)
    if (const Answer &answer = answers.rows[i].answer;
        answer.prediction && answer.launchesDiffer)
      sheet.rows[i].notes.front() = fmt::format(
          "its launches differ: {}",
          hasGuessedCauses(answer) && answer.run ? "the time is their mean"
          : answer.run ? "the figures are of the weightiest"
                       : "the figures are of the one that contributes "
                         "most time, and the geometry is the first one's");
  return sheet;
}

Sheet ceilingsSheet(const Device &device) {
  Sheet sheet{.title = "Ceilings of " + device.name,
              .columns = {"ceiling", "rate", "source"}};
  const auto add = [&](const Ceiling &ceiling, std::string rate) {
    sheet.rows.push_back({{std::string(ceiling.name), std::move(rate),
                           std::string(ceiling.source)}});
  };
  const auto [levels, pipes] = ceilingsOf(device);
  for (const Ceiling &level : levels)
    add(level, describeAmount(level.perSecond, "B/s"));
  for (unsigned pipe = 0; pipe < pipes.size(); ++pipe)
    add(pipes[pipe], describeRate(pipe, pipes[pipe].perSecond));
  return sheet;
}

std::string describeAmount(double amount, std::string_view unit) {
  constexpr std::array kPrefixes{"", "k", "M", "G", "T", "P"};
  size_t prefix = 0;
  for (; amount >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix)
    amount /= 1000;
  return fmt::format("{:.3g} {}{}", amount, kPrefixes[prefix], unit);
}

std::string describeBound(const Prediction &prediction) {
  const std::string_view bound = kBoundClasses[boundClassOf(prediction)],
                         limit = limitOf(prediction);
  return bound == limit ? std::string(bound)
                        : fmt::format("{} ({})", bound, limit);
}

std::string describeRoof(const RooflinePoint &point, double us) {
  return point.roof.empty()
             ? "-"
             : fmt::format("{} {}", describeShare(point.roofUs / us),
                           point.roof);
}

std::string describeError(double predictedUs, double measuredUs) {
  return fmt::format("{:+.1f}%", 100 * (predictedUs / measuredUs - 1));
}

std::string describeShare(double share) {
  return share > 0 && share < 0.005 ? "<1%"
                                    : fmt::format("{:.0f}%", 100 * share);
}

} // namespace gpufeat
