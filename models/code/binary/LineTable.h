// The table that `ptxas -lineinfo` writes, from machine code to lines of PTX.
#pragma once

#include "models/code/binary/ElfFile.h"

namespace gpufeat {

constexpr std::string_view kLineTableSection = ".nv_debug_line_sass";

/// By section of code, then by the offset from which on it holds: a line. The
/// cubin must have been read with the table's relocations.
using LineTable =
    std::map<std::uint32_t, std::map<std::uint64_t, std::uint32_t>>;
LineTable readLineTable(const ElfFile &cubin);

} // namespace gpufeat
