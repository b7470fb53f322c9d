// The last error, and the names and texts of errors.
#include "runtime/session/Call.h"

namespace gpufeat::standin {
namespace {

constexpr const char *kUnknownError = "unrecognized error code";

/// The runtime's and the driver's.
constexpr std::pair<int, std::string_view> kErrorNames[] = {
#define GPUFEAT_ERROR(name) {name, #name},
#include "CudaErrors.inc"
#undef GPUFEAT_ERROR
};

const char *nameOf(int error, std::string_view prefix) {
  for (const auto &[code, name] : kErrorNames)
    if (code == error && name.starts_with(prefix))
      return name.data(); // NOLINT(bugprone-suspicious-stringview-data-usage)
  return nullptr;
}

/// CUDA's own words for the usual errors, and the name's for the others.
std::map<int, std::string> errorTexts() {
  std::map<int, std::string> texts{
      {cudaSuccess, "no error"},
      {cudaErrorInvalidValue, "invalid argument"},
      {cudaErrorMemoryAllocation, "out of memory"},
      {cudaErrorInitializationError, "initialization error"},
      {cudaErrorInvalidConfiguration, "invalid configuration argument"},
      {cudaErrorInvalidPitchValue, "invalid pitch argument"},
      {cudaErrorInvalidSymbol, "invalid device symbol"},
      {cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"},
      {cudaErrorInvalidFilterSetting,
       "linear filtering not supported for non-float type"},
      {cudaErrorInvalidNormSetting,
       "read as normalized float not supported for data type"},
      {cudaErrorNoDevice, "no CUDA-capable device is detected"},
      {cudaErrorInvalidDevice, "invalid device ordinal"},
      {cudaErrorInvalidKernelImage, "device kernel image is invalid"},
      {cudaErrorNoKernelImageForDevice,
       "no kernel image is available for execution on the device"},
      {cudaErrorIllegalState,
       "the operation cannot be performed in the present state"},
      {cudaErrorSymbolNotFound, "named symbol not found"},
      {cudaErrorNotReady, "device not ready"},
      {cudaErrorIllegalAddress, "an illegal memory access was encountered"},
      {cudaErrorLaunchOutOfResources,
       "too many resources requested for launch"},
      {cudaErrorLaunchTimeout, "the launch timed out and was terminated"},
      {cudaErrorAssert, "device-side assert triggered"},
      {cudaErrorHostMemoryAlreadyRegistered,
       "part or all of the requested memory range is already mapped"},
      {cudaErrorHostMemoryNotRegistered,
       "pointer does not correspond to a registered memory region"},
      {cudaErrorLaunchFailure, "unspecified launch failure"},
      {cudaErrorCooperativeLaunchTooLarge,
       "too many blocks in cooperative launch"},
      {cudaErrorNotPermitted, "operation not permitted"},
      {cudaErrorNotSupported, "operation not supported"},
      {cudaErrorStreamCaptureUnsupported,
       "operation not permitted when stream is capturing"},
      {cudaErrorStreamCaptureInvalidated,
       "operation failed due to a previous error during capture"},
  };
  constexpr std::string_view kPrefix = "cudaError";
  for (const auto &[code, name] : kErrorNames) {
    if (!name.starts_with(kPrefix))
      continue;
    std::string words;
    for (const char letter : name.substr(kPrefix.size()))
      words += letter >= 'A' && letter <= 'Z'
                   ? std::string{' ', char(letter - 'A' + 'a')}
                   : std::string{letter};
    texts.try_emplace(code, words.substr(1));
  }
  return texts;
}

} // namespace

extern "C" {

cudaError_t cudaPeekAtLastError() {
  const cudaError_t fault = stickyError();
  return fault != cudaSuccess ? fault : lastError;
}

cudaError_t cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError();
  lastError = cudaSuccess;
  return error;
}

const char *cudaGetErrorName(cudaError_t error) {
  const char *name = nameOf(error, "cuda");
  return name ? name : kUnknownError;
}

const char *cudaGetErrorString(cudaError_t error) {
  static const std::map<int, std::string> kTexts = errorTexts();
  const auto found = kTexts.find(error);
  return found == kTexts.end() ? kUnknownError : found->second.c_str();
}

CUresult cuGetErrorName(CUresult error, const char **name) {
  const char *found = nameOf(error, "CUDA");
  offer(name, found);
  return name && found ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  const CUresult result = cuGetErrorName(error, text);
  if (result == CUDA_SUCCESS)
    *text = cudaGetErrorString(static_cast<cudaError_t>(error));
  return result;
}

} // extern "C"

} // namespace gpufeat::standin
