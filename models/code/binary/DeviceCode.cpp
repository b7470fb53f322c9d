// A fatbin is a header of 16 bytes, then entries. An entry's own header has:
//
//   at  0  u16  kind: 1 for PTX, 2 for a cubin    at 28  u32  architecture
//   at  4  u32  bytes of this header              at 32  u32  where its name is
//   at  8  u64  bytes of the payload, padded      at 40  u64  flags
//   at 16  u32  bytes of it, if compressed        at 56  u64  bytes unpacked
//   at 20  u32  where the place of ptxas's options is
//
// NVIDIA does not document this; it holds for CUDA 12 and 13.
#include "models/code/binary/DeviceCode.h"

#include "models/base/Error.h"
#include "models/base/Text.h"
#include "models/code/binary/Bytes.h"
#include "models/code/binary/ElfFile.h"
#include "models/code/ptx/Tokens.h"

#include <lz4.h>
#include <zstd.h>

#include <charconv>

namespace gpufeat {
namespace {

using Units = std::vector<DeviceUnit>;
using std::uint32_t;
using std::uint64_t;

constexpr uint32_t kOffloadMagic = 0xAD10FF10;
constexpr uint64_t kMaxImageBytes = 1 << 30;

std::string unpack(std::string_view header, std::string_view payload) {
  // CUDA 13 compresses with zstd, and CUDA 12 with LZ4.
  constexpr uint64_t kZstdFlag = 0x8000, kLz4Flag = 0x2000, kBestLz4Ratio = 255;
  const auto flags = numberAt<uint64_t>(header, 40);
  if ((flags & (kZstdFlag | kLz4Flag)) == 0)
    return std::string(payload);
  const std::string_view packed =
      payload.substr(0, numberAt<uint32_t>(header, 16));
  const auto size = numberAt<uint64_t>(header, 56);
  const bool isZstd = (flags & kZstdFlag) != 0;
  const bool plausible =
      size <= kMaxImageBytes &&
      (isZstd ? ZSTD_getFrameContentSize(packed.data(), packed.size()) == size
              : size <= kBestLz4Ratio * packed.size());
  std::string bytes(plausible ? size : 0, '\0');
  if (!plausible ||
      (isZstd ? ZSTD_decompress(bytes.data(), size, packed.data(),
                                packed.size()) != size
              : LZ4_decompress_safe(packed.data(), bytes.data(),
                                    static_cast<int>(packed.size()),
                                    static_cast<int>(size)) < 0))
    throw Error("its compressed device code is damaged");
  return bytes;
}

DeviceUnit readFatbin(std::string_view entries) {
  enum : std::uint8_t { PtxKind = 1, CubinKind = 2 };
  constexpr unsigned kLeastHeaderBytes = 48;
  DeviceUnit unit;
  while (!entries.empty()) {
    const std::string_view header =
        entries.substr(0, numberAt<uint32_t>(entries, 4));
    const auto size = numberAt<uint64_t>(header, 8);
    const std::string_view payload = slice(entries, header.size(), size);
    if (header.size() < kLeastHeaderBytes || payload.size() < size)
      throw Error("its fatbin is damaged");
    entries.remove_prefix(header.size() + size);
    const auto kind = numberAt<std::uint16_t>(header, 0);
    if (kind != PtxKind && kind != CubinKind)
      continue;
    DeviceImage image{numberAt<uint32_t>(header, 28), unpack(header, payload)};
    if (const auto name = numberAt<uint32_t>(header, 32))
      unit.name = trim(textAt(header, name));
    if (kind == PtxKind) {
      image.bytes.resize(textAt(image.bytes, 0).size());
      if (const auto place = numberAt<uint32_t>(header, 20))
        image.ptxasOptions = slice(header, numberAt<uint32_t>(header, place),
                                   numberAt<uint32_t>(header, place + 4));
    }
    (kind == PtxKind ? unit.ptx : unit.cubins).push_back(std::move(image));
  }
  return unit;
}

/// A linker lays them one after another, with zeros between.
void readFatbins(std::string_view bytes, Units &units) {
  constexpr std::size_t kHeaderBytes = 16;
  while (!(bytes = slice(bytes, bytes.find_first_not_of('\0'))).empty()) {
    const auto size = numberAt<uint64_t>(bytes, 8);
    const std::string_view entries = slice(bytes, kHeaderBytes, size);
    if (numberAt<uint32_t>(bytes, 0) != kFatbinMagic || entries.size() < size)
      throw Error("its fatbin is damaged or cut short");
    units.push_back(readFatbin(entries));
    bytes = slice(bytes, kHeaderBytes + size);
  }
}

/// As `llvm::object::OffloadBinary` lays it out.
void readOffloadBinaries(std::string_view bytes, Units &units) {
  DeviceUnit &unit = units.emplace_back();
  while (const auto size = numberAt<uint64_t>(bytes, 8)) {
    const std::string_view binary = bytes.substr(0, size);
    bytes = slice(bytes, size);
    const std::string_view entry =
        slice(binary, numberAt<uint64_t>(binary, 16));
    std::string_view pairs = slice(binary, numberAt<uint64_t>(entry, 8),
                                   16 * numberAt<uint64_t>(entry, 16));
    while (!pairs.empty() &&
           textAt(binary, numberAt<uint64_t>(pairs, 0)) != "arch")
      pairs = slice(pairs, 16);
    const unsigned architecture =
        architectureNumber(textAt(binary, numberAt<uint64_t>(pairs, 8)));
    const std::string_view image = slice(binary, numberAt<uint64_t>(entry, 24),
                                         numberAt<uint64_t>(entry, 32));
    if (isElf(image))
      unit.cubins.push_back({architecture, std::string(image)});
    else if (isPtx(image))
      unit.ptx.push_back({architecture, std::string(textAt(image, 0))});
  }
}

/// GCC's offloading, and programs that hand PTX to the driver, keep it as plain
/// strings.
void readPtxStrings(std::string_view bytes, Units &units) {
  for (std::size_t at = 0;
       (at = bytes.find(".version", at)) != std::string_view::npos;) {
    const std::size_t begin = bytes.rfind('\0', at) + 1;
    const std::string_view text = textAt(bytes, begin);
    if (isPtx(text) && text.find(".target") != std::string_view::npos)
      units.push_back({.ptx = {{.bytes = std::string(text)}}});
    at = begin + text.size();
  }
}

void readObject(std::string_view bytes, Units &units) {
  const ElfFile file(bytes);
  if (file.isCubin)
    return units.push_back({.cubins = {{.bytes = std::string(bytes)}}});
  for (const ElfFile::Section &section : file.sections)
    if (section.name == ".nv_fatbin" || section.name == "__nv_relfatbin")
      readFatbins(section.contents, units);
    else if (section.name == ".llvm.offloading")
      readOffloadBinaries(section.contents, units);
    else if (section.isData)
      readPtxStrings(section.contents, units);
}

} // namespace

unsigned architectureNumber(std::string_view name) {
  name = slice(name, name.find('_') + 1);
  unsigned number = 0;
  std::from_chars(name.begin(), name.end(), number);
  return number;
}

bool isPtx(std::string_view bytes) {
  return ptx::Tokens(withoutByteOrderMark(bytes)).next() == ".version";
}

bool isDeviceCodeContainer(std::string_view bytes) {
  const auto magic = numberAt<uint32_t>(bytes, 0);
  return isElf(bytes) || isArchive(bytes) || magic == kFatbinMagic ||
         magic == kOffloadMagic || isPtx(bytes);
}

std::vector<DeviceUnit> findDeviceCode(std::string_view bytes) {
  Units units;
  if (isElf(bytes)) {
    readObject(bytes, units);
  } else if (isArchive(bytes)) {
    for (const auto &[name, member] : archiveMembers(bytes)) {
      const std::size_t first = units.size();
      if (isElf(member))
        readObject(member, units);
      for (DeviceUnit &unit : std::span(units).subspan(first))
        unit.name = unit.name.empty() ? name : unit.name;
    }
  } else if (numberAt<uint32_t>(bytes, 0) == kFatbinMagic) {
    readFatbins(bytes, units);
  } else if (numberAt<uint32_t>(bytes, 0) == kOffloadMagic) {
    readOffloadBinaries(bytes, units);
  } else if (isPtx(bytes)) {
    units.push_back({.ptx = {{.bytes = std::string(
                                  textAt(withoutByteOrderMark(bytes), 0))}}});
  }
  return units;
}

} // namespace gpufeat
