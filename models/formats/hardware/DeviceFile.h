// A device's JSON file, and the table of figures that it holds.
#pragma once

#include "models/formats/hardware/Device.h"

#include <span>
#include <variant>

namespace gpufeat {

struct DeviceFigure {
  std::string_view key; ///< In the file: "clock_mhz".
  std::variant<unsigned Device::*, double Device::*> member;
  bool mayBeZero = false;

  double of(const Device &device) const;
};

/// Every number of a device. A new member of `Device` needs only a row here.
std::span<const DeviceFigure> deviceFigures();

/// Refuses a figure that is missing, repeated, unknown or impossible. Errors
/// begin with `origin`.
Device parseDevice(std::string_view json, std::string_view origin);

/// The file that `parseDevice` reads back, with figures grouped by source.
std::string formatDevice(const Device &device);

} // namespace gpufeat
