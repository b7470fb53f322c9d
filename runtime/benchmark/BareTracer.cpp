// The least that a tool can do to time kernels and copies through CUPTI: the
// yardstick for the recorder's cost. It throws the records away.
#include <cupti.h>

#include <cstdint>
#include <cstdlib>

namespace {

constexpr std::size_t kBufferBytes = 1 << 20;

void CUPTIAPI lend(std::uint8_t **buffer, std::size_t *bytes,
                   std::size_t *maxRecords) {
  *buffer = static_cast<std::uint8_t *>(std::malloc(kBufferBytes));
  *bytes = kBufferBytes;
  *maxRecords = 0;
}

void CUPTIAPI take(CUcontext, std::uint32_t, std::uint8_t *buffer, std::size_t,
                   std::size_t) {
  std::free(buffer);
}

} // namespace

extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  if (cuptiActivityRegisterCallbacks(lend, take) ||
      cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
      cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY))
    std::abort();
  return 1;
}
