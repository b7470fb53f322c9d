// The sections and symbols of an ELF file, and the members of an archive.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace gpufeat {

/// It borrows the bytes that it was read from.
struct ElfFile {
  struct Section {
    std::string name;
    std::string_view contents;
    std::uint64_t bytes = 0; ///< Shared memory has a size but no contents.
    bool isData = false;     ///< It is loaded, and is no code.
  };
  struct Symbol {
    std::string name;
    std::uint32_t section = 0;
    std::uint64_t value = 0, bytes = 0;
  };
  struct Relocation {
    std::uint32_t symbol = 0;
    std::int64_t addend = 0;
  };

  bool isCubin = false, isRelocatable = false;
  std::vector<Section> sections;
  std::vector<Symbol> symbols;
  /// By the offset that they apply at, in the section that was asked for.
  std::map<std::uint64_t, Relocation> relocations;

  /// Throws for a damaged file. `relocated` names a section.
  explicit ElfFile(std::string_view bytes, std::string_view relocated = "");

  /// An empty one where there is none.
  const Section &section(std::string_view name) const;

private:
  std::map<std::string, std::size_t, std::less<>> byName;
};

bool isElf(std::string_view bytes);
bool isArchive(std::string_view bytes);

/// Names and contents. Throws for a damaged archive.
std::vector<std::pair<std::string, std::string_view>>
archiveMembers(std::string_view bytes);

} // namespace gpufeat
