#include "models/code/binary/ElfFile.h"

#include "models/base/Error.h"
#include "models/code/binary/Bytes.h"

#include <ar.h>
#include <gelf.h>

#include <memory>

namespace gpufeat {
namespace {

using Handle = std::unique_ptr<Elf, decltype(&elf_end)>;

/// libelf only reads memory of the machine's own byte order.
Handle openMemory(std::string_view bytes) {
  [[maybe_unused]] static const unsigned kVersion = elf_version(EV_CURRENT);
  return {elf_memory(const_cast<char *>(bytes.data()), bytes.size()), elf_end};
}

std::string nameAt(Elf *file, std::size_t table, std::size_t offset) {
  const char *name = elf_strptr(file, table, offset);
  return name ? name : "";
}

void readSymbols(Elf *file, Elf_Scn *section, const GElf_Shdr &header,
                 std::vector<ElfFile::Symbol> &symbols) {
  Elf_Data *data = elf_getdata(section, nullptr);
  GElf_Sym symbol;
  for (int index = 0; gelf_getsym(data, index, &symbol); ++index)
    symbols.push_back({nameAt(file, header.sh_link, symbol.st_name),
                       symbol.st_shndx, symbol.st_value, symbol.st_size});
}

void readRelocations(
    Elf_Scn *section,
    std::map<std::uint64_t, ElfFile::Relocation> &relocations) {
  Elf_Data *data = elf_getdata(section, nullptr);
  GElf_Rela added;
  for (int index = 0; gelf_getrela(data, index, &added); ++index)
    relocations[added.r_offset] = {
        static_cast<std::uint32_t>(GELF_R_SYM(added.r_info)), added.r_addend};
  GElf_Rel plain;
  for (int index = 0; gelf_getrel(data, index, &plain); ++index)
    relocations[plain.r_offset] = {
        static_cast<std::uint32_t>(GELF_R_SYM(plain.r_info))};
}

} // namespace

bool isElf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

bool isArchive(std::string_view bytes) {
  return bytes.starts_with("!<arch>\n");
}

ElfFile::ElfFile(std::string_view bytes, std::string_view relocated) {
  if (bytes.size() <= EI_DATA || bytes[EI_DATA] != ELFDATA2LSB)
    throw Error("the ELF file is damaged or big-endian");
  const Handle file = openMemory(bytes);
  GElf_Ehdr head;
  std::size_t names = 0, count = 0;
  if (!gelf_getehdr(file.get(), &head) || elf_getshdrnum(file.get(), &count) ||
      count < head.e_shnum || elf_getshdrstrndx(file.get(), &names))
    throw Error("the ELF file is damaged or cut short");
  isCubin = head.e_machine == EM_CUDA;
  isRelocatable = head.e_type == ET_REL;
  sections.resize(1);
  for (Elf_Scn *each = nullptr; (each = elf_nextscn(file.get(), each));) {
    GElf_Shdr header;
    if (!gelf_getshdr(each, &header))
      throw Error("the ELF file is damaged: {}", elf_errmsg(-1));
    const bool stored = header.sh_type != SHT_NOBITS;
    const Section &section = sections.emplace_back(
        Section{nameAt(file.get(), names, header.sh_name),
                slice(bytes, header.sh_offset, stored ? header.sh_size : 0),
                header.sh_size,
                (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC});
    byName.try_emplace(section.name, sections.size() - 1);
    // A host file's symbols are many, and of no use here.
    if (isCubin && header.sh_type == SHT_SYMTAB && symbols.empty())
      readSymbols(file.get(), each, header, symbols);
    else if (!relocated.empty() && section.name.ends_with(relocated) &&
             (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
      readRelocations(each, relocations);
  }
}

const ElfFile::Section &ElfFile::section(std::string_view name) const {
  const auto found = byName.find(name);
  return sections[found == byName.end() ? 0 : found->second];
}

std::vector<std::pair<std::string, std::string_view>>
archiveMembers(std::string_view bytes) {
  const Handle archive = openMemory(bytes);
  std::vector<std::pair<std::string, std::string_view>> members;
  std::uint64_t end = SARMAG;
  for (Elf_Cmd command = ELF_C_READ_MMAP; command != ELF_C_NULL;) {
    const Handle member(elf_begin(-1, command, archive.get()), elf_end);
    const Elf_Arhdr *header = elf_getarhdr(member.get());
    if (!header)
      break;
    const std::uint64_t begin = elf_getbase(member.get());
    members.emplace_back(header->ar_name, slice(bytes, begin, header->ar_size));
    end = begin + members.back().second.size();
    command = elf_next(member.get());
  }
  // Members are padded to an even size.
  if (end + 1 < bytes.size())
    throw Error("the archive is damaged or cut short");
  return members;
}

} // namespace gpufeat
