#include "models/kernel/features/Features.h"

#include <array>
#include <cmath>

namespace gpufeat {
namespace {

using Value = std::variant<long long, double, std::string_view>;

Value present(double value, std::string_view unit) {
  const bool whole = unit != "ratio" && unit != "percent" && unit != "waits";
  return whole && value < 0x1p63 ? Value(std::llround(value)) : Value(value);
}

constexpr std::array kTable{
#define X(field, name, unit, description)                                      \
  FeatureInfo{name, unit, description,                                         \
              [](const Features &all) { return present(all.field, unit); },    \
              &Features::field},
    GPUFEAT_FEATURES(X)
#undef X
        FeatureInfo{
            "occupancy_limiter", "",
            "What keeps more blocks from fitting: warps, blocks, registers or "
            "shared",
            [](const Features &all) { return Value(all.occupancyLimiter); }}};

} // namespace

std::span<const FeatureInfo> featureTable() { return kTable; }

} // namespace gpufeat
