// Saves what a kernel's buffers hold just before it starts, as hints for
// predicting kernels whose work depends on their data.
#pragma once

#include "runtime/log/Log.h"

#include <cuda.h>

#include <map>
#include <set>

namespace gpufeat::recorder {

struct SampledLaunch {
  std::string_view kernel;    ///< Mangled.
  std::string_view arguments; ///< The tail of a `process_file::Arguments`.
  CUstream stream;
  std::uint32_t call;
};

/// Safe to use from several threads.
class Sampler {
public:
  /// Samples the kernels whose mangled name contains one of the
  /// comma-separated `words`; all of them where there is none.
  Sampler(Log &log, std::string words) : log(log), words(std::move(words)) {}

  void sample(const SampledLaunch &launch);

private:
  bool isWanted(const SampledLaunch &launch);
  void saveBuffer(CUdeviceptr address, file::Sample sample, CUstream stream);

  Log &log;
  const std::string words;
  std::mutex mutex;
  /// The hashes of the arguments that each kernel was sampled with.
  std::map<std::string, std::set<std::size_t>, std::less<>> seen;
  std::uint64_t savedBytes = 0;
};

} // namespace gpufeat::recorder
