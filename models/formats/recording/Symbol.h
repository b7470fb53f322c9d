// What a kernel's mangled name tells about it, where there is no report.
#pragma once

#include "models/formats/launch/Launch.h"
#include "models/formats/program/Kernel.h"
#include "models/formats/recording/ProcessFile.h"

#include <span>

namespace gpufeat {

class Symbol {
public:
  Symbol(const std::string &mangledName,
         std::span<const unsigned> parameterBytes);

  /// Readable, without parameter types.
  const std::string &name() const { return kernel.name; }

  /// As a launch table's `args`. An argument whose type the name does not spell
  /// out as a number or a pointer is given as bytes.
  std::string
  format(std::vector<Argument> arguments,
         std::span<const process_file::Pointee> pointees = {}) const;

private:
  void markPointers(std::vector<Argument> &arguments,
                    std::span<const process_file::Pointee> pointees) const;

  Kernel kernel;
  std::vector<size_t> unsignedParameters;
};

} // namespace gpufeat
