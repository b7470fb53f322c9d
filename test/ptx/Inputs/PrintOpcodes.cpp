// print-opcodes ARCHITECTURE: the name of each opcode, one to a line.
#include "models/code/binary/Opcodes.h"

#include <iostream>
#include <string>

int main(int, char **arguments) {
  const unsigned architecture = std::stoi(arguments[1]);
  for (unsigned bits = 0; bits <= gpufeat::kOpcodeMask; ++bits)
    std::cout << gpufeat::opcodeOf(bits, architecture).name << '\n';
}
