#include "runtime/modules/Module.h"

#include "models/base/Demangle.h"
#include "models/base/Files.h"
#include "models/code/binary/Bytes.h"
#include "models/code/binary/ElfFile.h"

#include <fatbinary_section.h>

namespace gpufeat::standin {
namespace {

/// It reads no further than a short text of PTX has to reach.
std::uint32_t magicOf(const void *image) {
  const auto *text = static_cast<const char *>(image);
  return numberAt<std::uint32_t>({text, strnlen(text, 4)}, 0);
}

} // namespace

std::string_view bytesOfImage(const void *image) {
  constexpr std::size_t kFatbinHeaderBytes = 16;
  const auto *bytes = static_cast<const char *>(image);
  if (magicOf(image) == FATBINC_MAGIC)
    return bytesOfImage(static_cast<const __fatBinC_Wrapper_t *>(image)->data);
  if (magicOf(image) == kFatbinMagic)
    return {bytes, kFatbinHeaderBytes +
                       numberAt<std::uint64_t>({bytes, kFatbinHeaderBytes}, 8)};
  if (isElf({bytes, strnlen(bytes, 4)}))
    throw CannotRun("the program loads a cubin, which has no PTX: have it load "
                    "PTX, or a fatbin that holds some");
  return bytes;
}

std::string readImageFile(const char *path) {
  constexpr std::uint64_t kMaxImageBytes = 4ULL << 30;
  try {
    return readFile(path, kMaxImageBytes);
  } catch (const Error &) {
    throw Refusal{cudaErrorFileNotFound};
  }
}

void Module::addImage(const void *image) {
  const auto *wrapper = static_cast<const __fatBinC_Wrapper_t *>(image);
  if (magicOf(image) != FATBINC_MAGIC ||
      wrapper->version != FATBINC_LINK_VERSION)
    return unread.push_back(bytesOfImage(image));
  // With -rdc, the PTX is only in the units from before linking.
  for (auto *each = static_cast<void **>(wrapper->filename_or_fatbins);
       each && *each; ++each)
    unread.push_back(bytesOfImage(*each));
}

void Module::addCopy(std::string bytes) {
  std::string_view rest = copies.emplace_back(std::move(bytes));
  if (!rest.starts_with(kLinkedMark))
    return unread.push_back(rest);
  while (!rest.empty()) {
    rest.remove_prefix(kLinkedMark.size());
    unread.push_back(rest.substr(0, rest.find(kLinkedMark)));
    rest.remove_prefix(unread.back().size());
  }
}

std::deque<Unit> &Module::units(const Loader &loader) {
  for (const std::string_view bytes : std::exchange(unread, {}))
    for (DeviceUnit &unit : findDeviceCode(bytes))
      if (!unit.ptx.empty())
        read.emplace_back(std::move(unit), loader);
  copies.clear();
  return read;
}

std::string Module::sourceOf(const Unit &unit) const {
  return unit.name.empty() ? source
                           : (std::filesystem::path(source) /
                              std::filesystem::path(unit.name).filename())
                                 .string();
}

CudaFunction &Module::function(const std::string &name) {
  return functions.try_emplace(name, *this, name).first->second;
}

std::vector<std::string> Module::kernelNames(const Loader &loader) {
  std::vector<std::string> names;
  for (Unit &unit : units(loader))
    if (unit.mentions(".entry"))
      std::ranges::move(unit.kernelNames(), std::back_inserter(names));
  return names;
}

void Module::initialise(Loader &loader, Unit &unit,
                        const PtxVariable &variable) {
  std::vector<std::uint8_t> contents = variable.contents;
  for (const Relocation &each : variable.relocations) {
    const std::uint64_t value =
        (addressOf(loader, unit, each.symbol) + each.addend) >>
        8 * each.firstByte;
    contents.resize(std::max(contents.size(), each.offset + each.bytes));
    std::memcpy(&contents[each.offset], &value, each.bytes);
  }
  loader.initialise(*unit.allocations.at(variable.name), contents);
}

Allocation &Module::define(Loader &loader, Unit &unit,
                           const PtxVariable &variable) {
  if (!unit.allocations.contains(variable.name)) {
    // It is entered first, as an initialiser may lead back to it.
    unit.allocations.emplace(variable.name,
                             &loader.allocate(variable.name, variable.bytes,
                                              variable.isManaged
                                                  ? Placement::Managed
                                                  : Placement::Device));
    initialise(loader, unit, variable);
  }
  return *unit.allocations.at(variable.name);
}

Allocation *Module::variable(Loader &loader, const std::string &name) {
  for (Unit &unit : units(loader))
    if (const PtxVariable *found = unit.findGlobal(name);
        found && !found->isExtern)
      return &define(loader, unit, *found);
  const auto found = declared.find(name);
  if (found == declared.end())
    return nullptr;
  Declared &host = found->second;
  if (!host.withoutPtx) {
    host.withoutPtx = &loader.allocate(name, host.bytes,
                                       host.managedPointer ? Placement::Managed
                                                           : Placement::Device);
    const Variable *reported = loader.findReportedVariable(name);
    if (reported)
      loader.initialise(*host.withoutPtx, reported->contents);
    // Nothing may read a first value that is not known.
    host.withoutPtx->isStale = !reported || reported->lacksContents;
  }
  return host.withoutPtx;
}

Allocation *Module::variableFor(Loader &loader, const Variable &reported) {
  for (const auto &[name, host] : declared)
    if (isSameVariable(name, reported.name))
      return variable(loader, name);
  return nullptr;
}

std::uint64_t Module::addressOf(Loader &loader, Unit &unit,
                                const std::string &name) {
  const PtxVariable *own = unit.findGlobal(name);
  if (own && !own->isExtern && !own->isVisible)
    return define(loader, unit, *own).address;
  if (const Allocation *found = variable(loader, name))
    return found->address;
  if (own)
    throw CannotRun("the program has no PTX for the variable {}: {}",
                    demangle(name), kHowToGetPtx);
  return functionAddress(name);
}

bool Module::isNamedByHost(const std::string &name) const {
  const auto found = declared.find(name);
  return found != declared.end() &&
         (found->second.isNamed || found->second.managedPointer);
}

void Module::reset(Loader &loader) {
  constexpr std::array<std::uint8_t, 1> kZero{};
  for (auto &[name, function] : functions)
    function.settings = {};
  for (Unit &unit : read)
    for (const auto &[name, allocation] : unit.allocations) {
      loader.gpu.fill(allocation->data(), kZero, allocation->bytes);
      initialise(loader, unit, *unit.findGlobal(name));
    }
  for (const auto &[name, host] : declared)
    if (const Variable *reported =
            host.withoutPtx ? loader.findReportedVariable(name) : nullptr) {
      loader.gpu.fill(host.withoutPtx->data(), kZero, host.withoutPtx->bytes);
      loader.initialise(*host.withoutPtx, reported->contents);
      host.withoutPtx->isStale = reported->lacksContents;
    }
}

void Module::unload(Loader &loader) {
  for (const Unit &unit : read)
    for (const auto &[name, allocation] : unit.allocations)
      loader.gpu.memory.release(allocation->address);
  unread.clear();
  copies.clear();
  read.clear();
  isUnloaded = true;
}

} // namespace gpufeat::standin
