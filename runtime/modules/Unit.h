// The PTX of one translation unit. It is parsed when it is first needed.
#pragma once

#include "models/code/assembly/Assembly.h"
#include "runtime/modules/Loader.h"

namespace gpufeat::standin {

/// The newest that the device could run, or else the oldest. There must be
/// some.
DeviceImage &choosePtx(DeviceUnit &images, const Device &device);

class Unit {
public:
  /// Keeps the PTX and the cubin that suit the device. `images` has some PTX.
  Unit(DeviceUnit images, const Loader &loader);

  /// A cheap test that spares parsing.
  bool mentions(std::string_view symbol) const;
  /// A kernel or a device function, where the unit defines it. Only a kernel
  /// is assembled.
  std::optional<PtxKernel> lower(const std::string &symbol);
  /// Defined or only declared; null where it is neither.
  const PtxVariable *findGlobal(const std::string &symbol);
  std::vector<std::string> kernelNames();
  std::vector<unsigned> parameterAlignments(const std::string &kernel);
  unsigned ptxArchitecture();

  const std::string name;
  std::map<std::string, Allocation *> allocations; ///< Of what it defines.

private:
  const Assembler &assembler();
  void assemble(const std::string &kernel);

  const Loader &loader;
  DeviceImage ptx;
  std::optional<DeviceImage> cubin;
  std::optional<Assembler> parsed;
  std::map<std::string, PtxVariable> globals;
  CompiledFunctions assembled;
};

} // namespace gpufeat::standin
