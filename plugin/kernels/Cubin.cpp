// Unpacks the containers that cubins come in, and reads their ELF sections.
#include "plugin/kernels/Cubin.h"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/Compression.h>
#include <lz4.h>

#include <cstring>

namespace gpufeat {
namespace {

using llvm::StringRef;
namespace object = llvm::object;

constexpr unsigned kInstructionBytes = 16;
/// From sm_90 on, a linked kernel's shared section starts with the driver's.
constexpr unsigned kReservedSharedBytes = 1024;
constexpr unsigned kFirstArchitectureWithReserve = 90;
constexpr std::uint64_t kMaxCubinBytes = 1 << 30;

/// Zero past the end.
template <class Number> Number numberAt(StringRef bytes, size_t offset) {
  Number number = 0;
  if (bytes.substr(offset).size() >= sizeof number)
    std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

struct Section {
  std::uint64_t bytes = 0; ///< Shared memory has a size but no contents.
  StringRef contents;
};

std::map<std::string, Section> sectionsOf(const object::ObjectFile &file) {
  std::map<std::string, Section> sections;
  for (const object::SectionRef &section : file.sections())
    if (const auto name = llvm::expectedToOptional(section.getName()))
      sections[name->str()] = {
          section.getSize(),
          llvm::expectedToOptional(section.getContents()).value_or("")};
  return sections;
}

std::unique_ptr<object::ObjectFile> openElf(StringRef bytes) {
  return llvm::expectedToOptional(
             object::ObjectFile::createELFObjectFile({bytes, ""}))
      .value_or(nullptr);
}

/// `.nv.info` is a list of records: a format, an attribute and 16 bits, which
/// in the sized format count the bytes that follow.
std::map<std::string, Resources> readInfo(const object::ObjectFile &file,
                                          StringRef records) {
  enum : std::uint8_t { SizedFormat = 4 };
  enum : std::uint8_t { FrameSize = 0x11, StackSize = 0x12, Registers = 0x2f };
  std::vector<StringRef> symbols(1);
  for (const object::SymbolRef &symbol : file.symbols()) {
    const auto name = llvm::expectedToOptional(symbol.getName());
    // A damaged table may claim billions of symbols.
    if (!name)
      break;
    symbols.push_back(*name);
  }

  std::map<std::string, Resources> functions;
  while (records.size() >= 4) {
    const auto attribute = numberAt<std::uint8_t>(records, 1);
    const StringRef payload = records.substr(
        4, records[0] == SizedFormat ? numberAt<std::uint16_t>(records, 2) : 0);
    records = records.substr(4 + payload.size());
    const auto symbol = numberAt<std::uint32_t>(payload, 0);
    const auto value = numberAt<std::uint32_t>(payload, 4);
    // The stack of a recursive kernel has no known size.
    if (payload.size() != 8 || symbol >= symbols.size() || value == UINT32_MAX)
      continue;
    Resources &resources = functions[symbols[symbol].str()];
    if (attribute == Registers)
      resources.registers = value;
    else if (attribute == FrameSize || attribute == StackSize)
      resources.stackBytes = std::max(resources.stackBytes, value);
  }
  return functions;
}

void readCubin(StringRef bytes, unsigned architecture, ResourceTable &table) {
  // The ELF reader needs aligned memory.
  const std::string aligned = bytes.str();
  const auto file = openElf(aligned);
  if (!file)
    return;
  auto sections = sectionsOf(*file);
  const bool hasReserve = architecture >= kFirstArchitectureWithReserve &&
                          !file->isRelocatableObject();
  for (auto &[name, resources] :
       readInfo(*file, sections[".nv.info"].contents)) {
    const StringRef code = sections[".text." + name].contents;
    if (code.empty() || !resources.registers)
      continue;
    resources.code.assign(code.bytes_begin(), code.bytes_end());
    resources.codeInstructions = code.size() / kInstructionBytes;
    resources.staticSharedBytes = sections[".nv.shared." + name].bytes;
    if (hasReserve && resources.staticSharedBytes >= kReservedSharedBytes)
      resources.staticSharedBytes -= kReservedSharedBytes;
    table[{architecture, name}] = std::move(resources);
  }
}

void readFatbinEntries(StringRef entries, ResourceTable &table) {
  constexpr unsigned kElfKind = 2;
  // CUDA 13 compresses with zstd, and CUDA 12 with LZ4.
  constexpr unsigned kZstdFlag = 0x8000, kLz4Flag = 0x2000;
  while (const auto headerBytes = numberAt<std::uint32_t>(entries, 4)) {
    const StringRef header = entries.take_front(headerBytes);
    StringRef payload =
        entries.substr(headerBytes, numberAt<std::uint64_t>(header, 8));
    entries = entries.substr(header.size() + payload.size());
    if (numberAt<std::uint16_t>(header, 0) != kElfKind)
      continue;
    llvm::SmallVector<std::uint8_t, 0> unpacked;
    const auto flags = numberAt<std::uint64_t>(header, 40);
    const auto packed = payload.take_front(numberAt<std::uint32_t>(header, 16));
    const auto rawBytes = numberAt<std::uint64_t>(header, 56);
    if (flags & kZstdFlag) {
      if (!llvm::compression::zstd::isAvailable() ||
          rawBytes > kMaxCubinBytes ||
          llvm::errorToBool(llvm::compression::zstd::decompress(
              llvm::arrayRefFromStringRef(packed), unpacked, rawBytes)))
        continue;
      payload = llvm::toStringRef(unpacked);
    } else if (flags & kLz4Flag) {
      constexpr std::uint64_t kBestRatio = 255;
      unpacked.resize(
          std::min({rawBytes, kMaxCubinBytes, kBestRatio * packed.size()}));
      if (LZ4_decompress_safe(packed.data(),
                              reinterpret_cast<char *>(unpacked.data()),
                              int(packed.size()), int(unpacked.size())) < 0)
        continue;
      payload = llvm::toStringRef(unpacked);
    }
    readCubin(payload, numberAt<std::uint32_t>(header, 28), table);
  }
}

void readFatbins(StringRef bytes, ResourceTable &table) {
  constexpr std::uint32_t kMagic = 0xBA55ED50;
  constexpr size_t kHeaderBytes = 16;
  while (numberAt<std::uint32_t>(bytes, 0) == kMagic) {
    const StringRef entries =
        bytes.substr(kHeaderBytes, numberAt<std::uint64_t>(bytes, 8));
    readFatbinEntries(entries, table);
    bytes = bytes.substr(kHeaderBytes + entries.size());
  }
}

/// As `llvm::object::OffloadBinary` lays it out. LLVM's own reader trusts every
/// offset in the file.
void readOffloadBinaries(StringRef bytes, ResourceTable &table) {
  using Offset = std::uint64_t;
  while (const auto size = numberAt<Offset>(bytes, 8)) {
    const StringRef binary = bytes.take_front(size);
    bytes = bytes.substr(size);
    const StringRef entry = binary.substr(numberAt<Offset>(binary, 16));
    const auto textAt = [&](StringRef pair, size_t offset) {
      return binary.substr(numberAt<Offset>(pair, offset));
    };
    StringRef pairs = binary.substr(numberAt<Offset>(entry, 8),
                                    16 * numberAt<Offset>(entry, 16));
    while (!pairs.empty() && !textAt(pairs, 0).starts_with({"arch", 5}))
      pairs = pairs.substr(16);
    StringRef name = textAt(pairs, 8);
    unsigned architecture = 0;
    if (name.consume_front("sm_") && !name.consumeInteger(10, architecture))
      readCubin(binary.substr(numberAt<Offset>(entry, 24),
                              numberAt<Offset>(entry, 32)),
                architecture, table);
  }
}

} // namespace

ResourceTable readResources(std::string_view binary) {
  ResourceTable table;
  if (llvm::identify_magic(binary) == llvm::file_magic::offload_binary) {
    readOffloadBinaries(binary, table);
  } else if (const auto host = openElf(binary)) {
    auto sections = sectionsOf(*host);
    readFatbins(sections[".nv_fatbin"].contents, table);
    readFatbins(sections["__nv_relfatbin"].contents, table);
  } else {
    readFatbins(binary, table);
  }
  return table;
}

} // namespace gpufeat
