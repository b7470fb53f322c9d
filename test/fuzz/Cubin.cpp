// A fatbin, an offload binary or a host object, and its machine code.
#include "plugin/kernels/Cubin.h"
#include "models/code/MachineOutline.h"
#include "models/kernel/plan/Regions.h"
#include "test/fuzz/Fuzz.h"

void gpufeat::fuzz(std::string_view input) {
  for (const auto &[key, resources] : readResources(std::string(input))) {
    const Program program{.functions = {{{.op = Op::Return}}},
                          .machineCode =
                              outlineMachineCode(resources.code, key.first)};
    verify(program);
    findRegions(program.machineCode);
  }
}
