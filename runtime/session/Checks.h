// From what a program asks for to work, refusing what CUDA refuses.
#pragma once

#include "runtime/session/Session.h"

namespace gpufeat::standin {

CopyWork checkCopy(const emulator::Gpu &gpu, const cudaMemcpy3DParms &asked);
/// A plain copy, in the form that every copy takes.
cudaMemcpy3DParms linearCopy(void *to, const void *from, std::size_t bytes,
                             cudaMemcpyKind kind);
cudaMemcpy3DParms copyToSymbol(Session &session, const void *symbol,
                               const void *from, std::size_t bytes,
                               std::size_t offset, cudaMemcpyKind kind);
cudaMemcpy3DParms copyFromSymbol(Session &session, void *to, const void *symbol,
                                 std::size_t bytes, std::size_t offset,
                                 cudaMemcpyKind kind);

FillWork checkFill(const emulator::Gpu &gpu, const FillWork &asked);
FillWork checkFill(const emulator::Gpu &gpu, const cudaMemsetParams &asked);

inline HostWork checkHostWork(const cudaHostNodeParams &asked) {
  require(asked.fn != nullptr);
  return {[asked] { asked.fn(asked.userData); }, asked};
}

/// The function for a host stub's address, or for a handle, with its kernel
/// read.
CudaFunction &findFunction(Session &session, const void *named);

/// The geometry and attributes of a launch, without its arguments.
Launch shapeOf(const CudaFunction &function, const cudaLaunchConfig_t &config);
void setAttribute(Launch &launch, const cudaLaunchAttribute &attribute);
/// Also says why on standard error, as few programs check.
void checkLaunch(Session &session, const CudaFunction &function,
                 const Launch &launch);
/// The arguments come as `pointers`, or in one block that `extra` names.
KernelWork checkKernel(Session &session, const void *named,
                       const cudaLaunchConfig_t &config, void **pointers,
                       void **extra);
/// Checks it, and gives it to its stream.
void submitKernel(Session &session, const void *named,
                  const cudaLaunchConfig_t &config, void **pointers,
                  void **extra = nullptr);

} // namespace gpufeat::standin
