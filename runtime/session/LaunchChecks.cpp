// Checks a launch against its kernel and the GPU, and copies its arguments.
#include "runtime/log/LaunchArguments.h"
#include "runtime/session/Checks.h"

namespace gpufeat::standin {
namespace {

/// `findOccupancy` says why a launch is refused, but not with which code. So it
/// is given more and more of the launch, and the step that fails tells.
void checkInSteps(const CudaFunction &function, const Launch &launch,
                  const Device &device, cudaError_t &code) {
  const Kernel &kernel = function.kernel();
  code = cudaErrorInvalidValue;
  Launch part{launch.grid, launch.block};
  findOccupancy({.maxThreadsPerBlock = kernel.maxThreadsPerBlock}, part,
                device);
  if (launch.dynamicSharedBytes > function.mostDynamicSharedBytes())
    throw Error("it asks for {} bytes of dynamic shared memory, and may have "
                "{} without cudaFuncSetAttribute",
                launch.dynamicSharedBytes, function.mostDynamicSharedBytes());

  code = cudaErrorInvalidClusterSize;
  part.cluster = clusterOf(kernel, launch);
  findOccupancy({}, part, device);
  if (part.cluster.volume() > function.largestCluster(device))
    throw Error("its cluster has {} blocks, and may have {}",
                part.cluster.volume(), function.largestCluster(device));

  code = cudaErrorLaunchOutOfResources;
  part.dynamicSharedBytes = launch.dynamicSharedBytes;
  const Occupancy occupancy = findOccupancy(kernel, part, device);

  code = cudaErrorCooperativeLaunchTooLarge;
  if (launch.cooperative)
    checkResident(part, occupancy, device);
}

} // namespace

CudaFunction &findFunction(Session &session, const void *named) {
  CudaFunction &function = registry().functionOf(named);
  function.read(session.loader);
  return function;
}

void setAttribute(Launch &launch, const cudaLaunchAttribute &attribute) {
  if (attribute.id == cudaLaunchAttributeCooperative)
    launch.cooperative = attribute.val.cooperative != 0;
  if (const auto [x, y, z] = attribute.val.clusterDim;
      attribute.id == cudaLaunchAttributeClusterDimension && (x | y | z) != 0)
    launch.cluster = {x, y, z};
}

Launch shapeOf(const CudaFunction &function, const cudaLaunchConfig_t &config) {
  const dim3 grid = config.gridDim, block = config.blockDim;
  Launch launch{{grid.x, grid.y, grid.z},
                {block.x, block.y, block.z},
                config.dynamicSmemBytes};
  if (const auto [x, y, z] = function.settings.cluster; x != 0)
    launch.cluster = {x, std::max(y, 1U), std::max(z, 1U)};
  require(config.attrs || config.numAttrs == 0);
  for (const auto &attribute : std::span(config.attrs, config.numAttrs))
    setAttribute(launch, attribute);
  return launch;
}

void checkLaunch(Session &session, const CudaFunction &function,
                 const Launch &launch) {
  cudaError_t code = cudaSuccess;
  try {
    checkInSteps(function, launch, session.gpu.device, code);
  } catch (const Error &error) {
    session.sayOnce(fmt::format("a launch of {:.200} fails, as on a GPU: {}",
                                function.kernel().name, error.what()));
    throw Refusal{code};
  }
}

KernelWork checkKernel(Session &session, const void *named,
                       const cudaLaunchConfig_t &config, void **pointers,
                       void **extra) {
  CudaFunction &function = findFunction(session, named);
  KernelWork work{&function, shapeOf(function, config), named};
  checkLaunch(session, function, work.launch);
  const std::string_view packed = recorder::packedArguments(extra);
  const std::vector<Parameter> &parameters = function.kernel().parameters;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const std::size_t bytes = parameters[index].bytes,
                      offset = function.parameterOffsets[index];
    require(pointers ? pointers[index] != nullptr
                     : offset + bytes <= packed.size());
    const auto *value = static_cast<const std::uint8_t *>(
        pointers ? pointers[index]
                 : static_cast<const void *>(&packed[offset]));
    work.launch.arguments.push_back({{value, value + bytes}});
  }
  return work;
}

void submitKernel(Session &session, const void *named,
                  const cudaLaunchConfig_t &config, void **pointers,
                  void **extra) {
  session.submit(config.stream,
                 checkKernel(session, named, config, pointers, extra));
  // These events may come earlier than the kernel's end, but need not.
  for (const cudaLaunchAttribute &each :
       std::span(config.attrs, config.numAttrs))
    if (each.id == cudaLaunchAttributeProgrammaticEvent)
      session.record(config.stream,
                     Event::of(each.val.programmaticEvent.event));
    else if (each.id == cudaLaunchAttributeLaunchCompletionEvent)
      session.record(config.stream,
                     Event::of(each.val.launchCompletionEvent.event));
}

} // namespace gpufeat::standin
