// A fatbin, an offload binary, an object or an archive, and its machine code.
#include "models/code/binary/Cubin.h"
#include "models/code/binary/DeviceCode.h"
#include "models/kernel/plan/Regions.h"
#include "test/fuzz/Fuzz.h"

void gpufeat::fuzz(std::string_view input) {
  for (const DeviceUnit &unit : findDeviceCode(std::string(input)))
    for (const DeviceImage &cubin : unit.cubins)
      for (const auto &[name, function] :
           readCubin(cubin.bytes, cubin.architecture)) {
        Kernel kernel{.architecture = cubin.architecture,
                      .program = {{.functions = {{{.op = Op::Return}}}}}};
        attachMachineCode(kernel, function);
        verify(*kernel.program);
        findRegions(*kernel.program);
      }
}
