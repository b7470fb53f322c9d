// Recognises a fill's pattern by evaluating its element at scattered places.
#include "models/launches/sites/Fills.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

namespace gpufeat {
namespace {

constexpr int kProbes = 32;
/// A table is written out up to this length; a longer one only if it repeats.
constexpr Bits kMaxTableElements = 4096;
/// What rounding to float may do to a point of a straight line.
constexpr double kFloatTolerance = 1e-6;

class FillReader {
public:
  FillReader(const HostFill &fill, ExpressionEvaluator &evaluator, Bits count)
      : fill(fill), evaluator(evaluator), type(evaluator.typeOf(fill.element)),
        last(count - 1) {}

  /// Evenly spread over a range: a straight function of one random number.
  std::optional<Contents> uniform() {
    if (evaluator.randomSources(fill.element) != 1 ||
        evaluator.dependsOn(fill.element, fill.index))
      return std::nullopt;
    const auto drawn = [&](double position) {
      evaluator.draw(position);
      const double value = evaluator.real(fill.element).value_or(NAN);
      evaluator.draw(std::nullopt);
      return value;
    };
    const double first = drawn(0), end = drawn(1), span = std::abs(end - first);
    // Few distinct draws, as in `rand() % 4 * 0.5`, make a staircase.
    const double tolerance = std::max(span / 4, isReal(type) ? 0. : 1.) / 2;
    for (int probe = 0; probe < kProbes; ++probe)
      if (!(std::abs(drawn(scatter(probe)) -
                     std::lerp(first, end, scatter(probe))) <= tolerance))
        return std::nullopt;
    // An end that only the very last draw reaches is no part of the range.
    const bool endIsCommon = !isReal(type) && drawn(1 - 1e-9) == end;
    return Contents{Contents::Pattern::Uniform, std::min(first, end),
                    std::max(first, end) +
                        (endIsCommon || (!isReal(type) && end < first))};
  }

  std::optional<Contents> linear() {
    const double first = at(0), end = at(last);
    const double step = last ? (end - first) / static_cast<double>(last) : 0;
    const double tolerance =
        isReal(type) ? kFloatTolerance * (std::abs(first) + std::abs(end)) : 0;
    const bool varies = evaluator.dependsOn(fill.element, fill.index);
    const bool scattered = last >= kMaxTableElements;
    for (Bits probe = 0; probe < (!varies     ? 1
                                  : scattered ? 2 * kProbes
                                              : last + 1);
         ++probe) {
      const Bits index =
          probe < kProbes || !scattered ? probe : scatteredIndex(probe);
      if (!(std::abs(at(index) - first - step * static_cast<double>(index)) <=
            tolerance))
        return std::nullopt;
    }
    return Contents{Contents::Pattern::Linear, first, 0, step};
  }

  std::optional<Contents> table() {
    std::vector<Bits> values;
    for (Bits index = 0; index <= std::min(last, kMaxTableElements); ++index) {
      const MaybeBits value = bitsAt(index);
      if (!value)
        return std::nullopt;
      values.push_back(*value);
    }
    if (last > kMaxTableElements && !cutToPeriod(values))
      return std::nullopt;
    std::vector<std::uint8_t> bytes;
    for (const Bits value : values)
      for (unsigned byte = 0; byte < byteSize(type); ++byte)
        bytes.push_back(toStorage(value, type) >> 8 * byte);
    return Contents{.pattern = Contents::Pattern::Bytes,
                    .bytes = std::make_shared<const std::vector<std::uint8_t>>(
                        std::move(bytes))};
  }

private:
  static double scatter(Bits probe) {
    return std::fmod(static_cast<double>(probe + 1) * std::numbers::phi, 1);
  }
  Bits scatteredIndex(Bits probe) const {
    return static_cast<Bits>(scatter(probe) * static_cast<double>(last));
  }
  MaybeBits bitsAt(Bits index) {
    evaluator.assign(fill.index, index);
    return evaluator.evaluate(fill.element);
  }
  double at(Bits index) {
    const MaybeBits bits = bitsAt(index);
    return bits ? toDouble(*bits, type) : NAN;
  }

  bool cutToPeriod(std::vector<Bits> &values) {
    Bits period = 1;
    while (!std::equal(values.begin() + period, values.end(), values.begin()))
      ++period;
    for (int probe = 0; probe <= kProbes; ++probe) {
      const Bits index = probe == kProbes ? last : scatteredIndex(probe);
      if (bitsAt(index) != values[index % period])
        return false;
    }
    values.resize(period);
    return true;
  }

  const HostFill &fill;
  ExpressionEvaluator &evaluator;
  Scalar type;
  Bits last;
};

} // namespace

std::optional<BufferHint> describeFill(const HostFill &fill,
                                       ExpressionEvaluator &evaluator) {
  const Bits count = evaluator.evaluate(fill.elements).value_or(0);
  if (count <= 0 || evaluator.evaluate(fill.valid) != 1)
    return std::nullopt;
  if (count > kMaxTableElements && evaluator.iterates(fill.element) &&
      evaluator.dependsOn(fill.element, fill.index))
    return std::nullopt;
  FillReader reader(fill, evaluator, count);
  auto contents = reader.uniform();
  if (!contents)
    contents = reader.linear();
  if (!contents)
    contents = reader.table();
  if (!contents)
    return std::nullopt;
  return BufferHint{fill.parameter,
                    fill.offset,
                    fill.variable,
                    *contents,
                    fmt::format("the host's fill at {}:{}", fill.location.file,
                                fill.location.line),
                    /*ofAllocation=*/true};
}

} // namespace gpufeat
