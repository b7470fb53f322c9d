// Most of the driver's functions are the runtime's under another name.
#pragma once

#include "runtime/session/Call.h"

namespace gpufeat::standin {

/// The driver has no last error, so this leaves the runtime's as it was.
template <class... Parameters>
CUresult viaRuntime(cudaError_t (*function)(Parameters...),
                    std::type_identity_t<Parameters>... arguments) {
  const cudaError_t before = lastError, result = function(arguments...);
  lastError = before;
  return static_cast<CUresult>(result);
}

inline CUresult driverCall(Body body) { return viaRuntime(call, body); }

/// For a result that the two give different types.
template <class To, class From> To *as(From *result) {
  return reinterpret_cast<To *>(result);
}

} // namespace gpufeat::standin
