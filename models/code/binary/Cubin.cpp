#include "models/code/binary/Cubin.h"

#include "models/code/binary/Bytes.h"
#include "models/code/binary/LineTable.h"
#include "models/code/binary/MachineOutline.h"

namespace gpufeat {
namespace {

/// From sm_90 on, a linked kernel's shared section starts with the driver's.
constexpr unsigned kReservedSharedBytes = 1024;
constexpr unsigned kFirstArchitectureWithReserve = 90;

/// `.nv.info` is a list of records: a format, an attribute and 16 bits, which
/// in the sized format count the bytes that follow. Gives them by symbol.
std::map<std::uint32_t, Resources> readInfo(const ElfFile &file) {
  enum : std::uint8_t { SizedFormat = 4 };
  enum : std::uint8_t { FrameSize = 0x11, StackSize = 0x12, Registers = 0x2f };
  std::map<std::uint32_t, Resources> functions;
  for (std::string_view records = file.section(".nv.info").contents;
       records.size() >= 4;) {
    const auto attribute = numberAt<std::uint8_t>(records, 1);
    const std::string_view payload = records.substr(
        4, records[0] == SizedFormat ? numberAt<std::uint16_t>(records, 2) : 0);
    records.remove_prefix(4 + payload.size());
    const auto symbol = numberAt<std::uint32_t>(payload, 0);
    const auto value = numberAt<std::uint32_t>(payload, 4);
    // The stack of a recursive kernel has no known size.
    if (payload.size() != 8 || symbol >= file.symbols.size() ||
        value == UINT32_MAX)
      continue;
    Resources &resources = functions[symbol];
    if (attribute == Registers)
      resources.registers = value;
    else if (attribute == FrameSize || attribute == StackSize)
      resources.stackBytes = std::max(resources.stackBytes, value);
  }
  return functions;
}

/// ptxas's own subroutines, as for division, come from no line.
LineTable linesWithoutSubroutines(const ElfFile &file) {
  LineTable table = readLineTable(file);
  for (const ElfFile::Symbol &symbol : file.symbols)
    if (const auto rows = table.find(symbol.section);
        rows != table.end() && symbol.name.find("$__internal_") == 0 &&
        symbol.value < symbol.value + symbol.bytes) {
      rows->second.erase(rows->second.lower_bound(symbol.value),
                         rows->second.lower_bound(symbol.value + symbol.bytes));
      rows->second[symbol.value] = 0;
    }
  return table;
}

} // namespace

CompiledFunctions readCubin(std::string_view bytes, unsigned architecture) {
  const ElfFile file(bytes, kLineTableSection);
  const LineTable table = linesWithoutSubroutines(file);
  const bool hasReserve =
      architecture >= kFirstArchitectureWithReserve && !file.isRelocatable;
  CompiledFunctions functions;
  for (auto [symbol, resources] : readInfo(file)) {
    const std::string &name = file.symbols[symbol].name;
    const std::string_view code = file.section(".text." + name).contents;
    if (code.empty() || !resources.registers)
      continue;
    resources.codeInstructions = code.size() / kMachineInstructionBytes;
    resources.staticSharedBytes = file.section(".nv.shared." + name).bytes;
    if (hasReserve && resources.staticSharedBytes >= kReservedSharedBytes)
      resources.staticSharedBytes -= kReservedSharedBytes;
    // Only a kernel has a bank of constants for its parameters.
    CompiledFunction &function = functions[name] = {
        resources, file.section(".nv.constant0." + name).bytes > 0,
        std::string(code)};
    const auto rows = table.find(file.symbols[symbol].section);
    for (std::uint64_t at = 0; rows != table.end() && at < code.size();
         at += kMachineInstructionBytes) {
      const auto after = rows->second.upper_bound(at);
      function.lines.push_back(
          after == rows->second.begin() ? 0 : std::prev(after)->second);
    }
  }
  return functions;
}

void attachMachineCode(Kernel &kernel, const CompiledFunction &compiled) {
  kernel.resources = compiled.resources;
  if (!kernel.program || !kernel.optimised)
    return;
  kernel.program->machineCode = outlineMachineCode(
      compiled.code, kernel.architecture, kernel.program->unknownOpcodes);
}

} // namespace gpufeat
