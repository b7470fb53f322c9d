// Tells the formats apart by their first bytes. Of a sparse matrix, a buffer
// gets the array that fits the kernel's use of it.
#include "models/launches/input/BufferFile.h"

#include "models/base/Error.h"
#include "models/base/Text.h"
#include "models/launches/input/MatrixMarket.h"
#include "models/launches/input/Npy.h"

#include <zip.h>

#include <algorithm>
#include <memory>

namespace gpufeat {
namespace {

using FileBytes = std::span<const std::uint8_t>;

constexpr std::uint64_t kMaxMemberBytes = 1 << 30;

std::string_view asText(FileBytes file) {
  return {reinterpret_cast<const char *>(file.data()), file.size()};
}

class Npz {
public:
  explicit Npz(FileBytes file) {
    zip_source_t *source =
        zip_source_buffer_create(file.data(), file.size(), 0, nullptr);
    archive.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
    if (!archive) {
      zip_source_free(source);
      throw Error("the .npz file is damaged or cut short");
    }
    for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0);
         ++index)
      if (const char *name = zip_get_name(archive.get(), index, 0))
        names.push_back(
            std::string(name).substr(0, std::string_view(name).rfind(".npy")));
  }

  bool has(const std::string &name) const {
    return std::ranges::count(names, name) != 0;
  }

  std::vector<std::uint8_t> member(const std::string &name) const {
    const std::string path = name + ".npy";
    zip_stat_t about;
    if (zip_stat(archive.get(), path.c_str(), 0, &about) != 0)
      throw Error("the .npz file has no array '{}', but {}", name,
                  listSome(names));
    if (about.size > kMaxMemberBytes)
      throw Error("'{}' is larger than the limit of {} bytes", name,
                  kMaxMemberBytes);
    std::vector<std::uint8_t> bytes(about.size);
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry(
        zip_fopen(archive.get(), path.c_str(), 0), zip_fclose);
    if (!entry ||
        zip_fread(entry.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
      throw Error("the .npz file is damaged or cut short");
    return bytes;
  }

  std::vector<std::string> names;

private:
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive{nullptr, zip_discard};
};

std::vector<std::uint8_t> partOf(const SparseMatrix &matrix,
                                 const BufferUse &use) {
  const std::span<const double> numbers =
      use.part == SparsePart::Columns  ? matrix.columns
      : use.part == SparsePart::Values ? matrix.values
                                       : matrix.rowStarts;
  return convertNumbers(
      numbers.subspan(use.part == SparsePart::RowEnds ? 1 : 0),
      use.element.empty() ? use.loaded : use.element);
}

/// The array with the buffer's name, the only one, or its part of SciPy's
/// matrix.
std::vector<std::uint8_t> memberOf(const Npz &npz, const BufferUse &use) {
  if (npz.has(use.name) || !npz.has("indptr"))
    return readNpy(npz.member(npz.names.size() == 1 ? npz.names[0] : use.name),
                   use.element);
  const std::string &element = use.element.empty() ? use.loaded : use.element;
  std::vector<std::uint8_t> bytes =
      readNpy(npz.member(use.part == SparsePart::Columns  ? "indices"
                         : use.part == SparsePart::Values ? "data"
                                                          : "indptr"),
              element);
  if (const std::size_t size = element.empty() ? 0 : element.back() - '0';
      use.part == SparsePart::RowEnds && size < bytes.size())
    bytes.erase(bytes.begin(),
                bytes.begin() + static_cast<std::ptrdiff_t>(size));
  return bytes;
}

enum class FileKind : std::uint8_t { Raw, Npy, Npz, MatrixMarket };

FileKind kindOf(FileBytes file) {
  constexpr std::size_t kLookedAt = 4096;
  const std::string_view start =
      withoutByteOrderMark(asText(file)).substr(0, kLookedAt);
  if (file.empty())
    throw Error("the file is empty");
  if (start.starts_with(kNpyMagic))
    return FileKind::Npy;
  if (start.starts_with("PK\x03\x04"))
    return FileKind::Npz;
  if (lowerCase(start).starts_with(kMatrixMarketBanner))
    return FileKind::MatrixMarket;
  if (start.starts_with("\x1f\x8b\x08"))
    throw Error("the file is compressed: unpack it first");
  return FileKind::Raw;
}

bool isPlainText(FileBytes file) {
  return std::ranges::all_of(
      withoutByteOrderMark(asText(file)), [](unsigned char c) {
        return (c >= ' ' && c < 0x7f) || c == '\t' || c == '\r' || c == '\n';
      });
}

} // namespace

void checkBufferFile(FileBytes file) {
  if (const FileKind kind = kindOf(file); kind == FileKind::Npy)
    readNpy(file, "");
  else if (kind == FileKind::Npz)
    const Npz npz(file);
}

std::vector<std::uint8_t> bufferBytes(FileBytes file, const BufferUse &use) {
  switch (kindOf(file)) {
  case FileKind::Npy:
    return readNpy(file, use.element);
  case FileKind::Npz:
    return memberOf(Npz(file), use);
  case FileKind::MatrixMarket:
    return partOf(readMatrixMarket(withoutByteOrderMark(asText(file))), use);
  case FileKind::Raw:
    break;
  }
  // Text is the right contents for a buffer of characters.
  if (!(use.element.empty() ? use.loaded : use.element).ends_with('1') &&
      isPlainText(file))
    throw Error("the file is text: give .npy, .npz, Matrix Market or the "
                "buffer's raw bytes");
  return {file.begin(), file.end()};
}

} // namespace gpufeat
