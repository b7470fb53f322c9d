// A module of PTX, up to the plans of its kernels.
#include "models/code/ptx/Reader.h"
#include "models/kernel/plan/Plan.h"
#include "test/fuzz/Fuzz.h"

void gpufeat::fuzz(std::string_view input) {
  for (const PtxKernel &read : PtxReader(input).lower())
    if (read.kernel.program) {
      const Plan plan(*read.kernel.program);
      require(!plan.data.code.empty(), "a kernel has code");
    }
}
