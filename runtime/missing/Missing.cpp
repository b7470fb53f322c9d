// A weak definition of every function that CUDA's headers declare, for the
// linker to take where the stand-in has no other. So none of a program's calls
// can fall through to a real CUDA library, which would not know our handles.
#include "runtime/session/Call.h"

namespace gpufeat::standin {
namespace {

cudaError_t refuseFunction(std::string_view name) {
  const cudaError_t before = lastError, result = query([&](Session &session) {
                                          refuseUnsupported(session, name);
                                        });
  // The driver has no last error.
  if (!name.starts_with("cuda"))
    lastError = before;
  return result;
}

} // namespace

#define GPUFEAT_FUNCTION(name)                                                 \
  [[gnu::weak]] GPUFEAT_EXPORT cudaError_t name##Missing() asm(#name);         \
  cudaError_t name##Missing() { return refuseFunction(#name); }
#include "CudaFunctions.inc"

} // namespace gpufeat::standin
