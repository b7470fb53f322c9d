// Runs the line-number program of DWARF 2 (section 6.2 of the standard). The
// section has a name of its own, under which no DWARF library looks for it.
#include "models/code/binary/LineTable.h"

#include "models/code/binary/Bytes.h"

namespace gpufeat {
namespace {

enum StandardOpcode : std::uint8_t {
  Extended = 0,
  AppendRow = 1,
  AdvanceAddress = 2,
  AdvanceLine = 3,
  AddConstant = 8,
  AdvanceFixed = 9
};
enum ExtendedOpcode : std::uint8_t { EndSequence = 1, SetAddress = 2 };

class LineProgram {
public:
  LineProgram(const ElfFile &cubin, LineTable &table)
      : cubin(cubin), bytes(cubin.section(kLineTableSection).contents),
        table(table) {}

  void run() {
    while (at < bytes.size()) {
      const std::uint64_t end = at + 4 + numberAt<std::uint32_t>(bytes, at);
      header = slice(bytes, at + 10);
      at += 10 + std::uint64_t{numberAt<std::uint32_t>(bytes, at + 6)};
      while (at < std::min<std::uint64_t>(end, bytes.size()))
        step();
      at = end;
    }
  }

private:
  std::uint8_t byte() { return numberAt<std::uint8_t>(bytes, at++); }

  std::uint64_t leb128(bool isSigned = false) {
    std::uint64_t number = 0;
    for (unsigned shift = 0; shift < 63;) {
      const std::uint8_t next = byte();
      number |= std::uint64_t{next & 0x7fU} << shift;
      shift += 7;
      if (next < 0x80)
        return isSigned && next >= 0x40 ? number | ~0ULL << shift : number;
    }
    return number;
  }

  void extended() {
    const std::uint64_t size = std::min<std::uint64_t>(leb128(), bytes.size());
    const auto opcode = numberAt<std::uint8_t>(bytes, at);
    const auto found = cubin.relocations.find(at + 1);
    if (opcode == EndSequence) {
      section = 0;
      line = 1;
    } else if (opcode == SetAddress && found != cubin.relocations.end() &&
               found->second.symbol < cubin.symbols.size()) {
      const ElfFile::Symbol &symbol = cubin.symbols[found->second.symbol];
      section = symbol.section;
      address = symbol.value + found->second.addend +
                numberAt<std::uint64_t>(bytes, at + 1);
    }
    at += size;
  }

  void step() {
    const unsigned unit = numberAt<std::uint8_t>(header, 0),
                   lineRange = std::max(1, +numberAt<std::uint8_t>(header, 3)),
                   firstSpecial = numberAt<std::uint8_t>(header, 4);
    const std::uint8_t opcode = byte();
    if (opcode >= firstSpecial) {
      address += std::uint64_t{unit} * ((opcode - firstSpecial) / lineRange);
      line += numberAt<std::int8_t>(header, 2) +
              (opcode - firstSpecial) % lineRange;
    } else if (opcode == Extended) {
      extended();
    } else if (opcode == AdvanceAddress) {
      address += unit * leb128();
    } else if (opcode == AdvanceLine) {
      line += leb128(true);
    } else if (opcode == AddConstant) {
      address += std::uint64_t{unit} * ((255 - firstSpecial) / lineRange);
    } else if (opcode == AdvanceFixed) {
      address += numberAt<std::uint16_t>(bytes, at);
      at += 2;
    } else {
      // The header says how many operands each standard opcode has.
      for (unsigned left = numberAt<std::uint8_t>(header, 4 + opcode); left > 0;
           --left)
        leb128();
    }
    if (opcode >= firstSpecial || opcode == AppendRow)
      table[section][address] = line;
  }

  const ElfFile &cubin;
  std::string_view bytes;
  std::string_view header; ///< From the length of an instruction on.
  LineTable &table;
  std::uint64_t at = 0, address = 0;
  std::uint32_t section = 0, line = 1;
};

} // namespace

LineTable readLineTable(const ElfFile &cubin) {
  LineTable table;
  LineProgram(cubin, table).run();
  return table;
}

} // namespace gpufeat
