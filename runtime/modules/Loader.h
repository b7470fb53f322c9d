// What it takes to turn a program's device code into kernels and variables.
#pragma once

#include "models/code/assembly/Toolkit.h"
#include "models/code/ptx/PtxVariable.h"
#include "models/emulator/gpu/Gpu.h"
#include "models/launches/input/ReportSet.h"
#include "runtime/objects/Cuda.h"

namespace gpufeat::standin {

using emulator::Allocation;

constexpr std::string_view kHowToGetPtx =
    "build it with nvcc's -arch=sm_90 or Clang's --cuda-include-ptx=all, or "
    "give "
    "its reports with --reports";

class Loader {
public:
  using Say = std::function<void(const std::string &)>;

  /// It makes scratch files in `folder`.
  Loader(emulator::Gpu &gpu, CudaToolkit toolkit,
         const std::filesystem::path &folder,
         const std::vector<std::filesystem::path> &reportPaths, Say say);

  Allocation &allocate(const std::string &name, std::uint64_t bytes,
                       Placement placement) const;
  void initialise(const Allocation &variable,
                  std::span<const std::uint8_t> contents) const;

  /// The kernel in the user's reports that a mangled name means, if any.
  FoundKernel findReported(const std::string &name) const;
  /// A variable as the reported kernels have it, or null. Of several, one that
  /// has its contents.
  const Variable *findReportedVariable(const std::string &name) const;
  /// One that only a report's own kernels know, such as a string.
  Allocation &privateVariable(const Report &report, const Variable &variable);

  emulator::Gpu &gpu;
  const CudaToolkit toolkit;
  const std::filesystem::path scratch;
  const Say say;

private:
  ReportSet reports;
  std::map<std::tuple<const Report *, std::string, std::vector<std::uint8_t>>,
           Allocation *>
      privateVariables;
};

inline bool isInDeviceMemory(const Variable &variable) {
  return variable.space == Space::Global || variable.space == Space::Constant;
}

/// Whether Clang's name and nvcc's may be of one variable.
bool isSameVariable(const std::string &a, const std::string &b);

} // namespace gpufeat::standin
