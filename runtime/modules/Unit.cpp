#include "runtime/modules/Unit.h"

#include "models/base/Text.h"

namespace gpufeat::standin {
namespace {

/// What follows `keyword` in a declaration, up to one of `ends`.
std::string_view wordAfter(std::string_view text, std::string_view keyword,
                           std::string_view ends) {
  const std::size_t at = text.find(keyword);
  if (at == std::string_view::npos)
    return {};
  text = trim(text.substr(at + keyword.size()));
  return text.substr(0, text.find_first_of(ends));
}

/// Whether a GPU could run this PTX. That of a target with a suffix, such as
/// sm_90a, is for one architecture alone.
bool fits(const DeviceImage &ptx, unsigned architecture) {
  const std::string_view target = wordAfter(ptx.bytes, "\n.target", ", \r\n");
  return target.ends_with('a') ? architectureNumber(target) == architecture
                               : architectureNumber(target) <= architecture;
}

} // namespace

DeviceImage &choosePtx(DeviceUnit &images, const Device &device) {
  return *std::ranges::max_element(images.ptx, {}, [&](const DeviceImage &ptx) {
    const int number = ptx.architecture;
    const bool isSpecific = !fits(ptx, number + 1);
    return fits(ptx, device.architecture) ? std::tuple(true, number, isSpecific)
                                          : std::tuple(false, -number, false);
  });
}

Unit::Unit(DeviceUnit images, const Loader &loader)
    : name(std::move(images.name)), loader(loader),
      ptx(std::move(choosePtx(images, loader.gpu.device))) {
  const unsigned wanted = loader.gpu.device.architecture;
  const unsigned built = fits(ptx, wanted) ? wanted : ptx.architecture;
  for (DeviceImage &each : images.cubins)
    if (each.architecture == built)
      cubin = std::move(each);
}

const Assembler &Unit::assembler() {
  if (parsed)
    return *parsed;
  const Device &device = loader.gpu.device;
  Target target{&ptx, {}, cubin ? &*cubin : nullptr};
  if (fits(ptx, device.architecture))
    target.architecture = fmt::format("sm_{}", device.architecture);
  try {
    parsed.emplace(target, loader.toolkit);
  } catch (const Error &error) {
    throw CannotRun("the program's PTX cannot be read: {}", error.what());
  }
  if (target.architecture.empty())
    loader.say(fmt::format(
        "the program's code for {} stands in for code that {} could run: build "
        "it with -arch=sm_{} for a closer answer",
        parsed->reader.target(), device.id, device.architecture));
  for (PtxVariable &variable : parsed->reader.globals())
    globals.emplace(variable.name, variable);
  cubin.reset();
  ptx.bytes = std::string();
  return *parsed;
}

bool Unit::mentions(std::string_view symbol) const {
  return (parsed ? parsed->reader.text() : ptx.bytes).find(symbol) !=
         std::string::npos;
}

void Unit::assemble(const std::string &kernel) {
  // Starting ptxas takes about as long as assembling so much PTX.
  constexpr std::size_t kSmallModuleBytes = 20'000;
  const bool isSmall = parsed->reader.text().size() < kSmallModuleBytes;
  try {
    assembled.merge(parsed->assemble(loader.scratch, isSmall ? "" : kernel));
  } catch (const Error &error) {
    if (!parsed->built.contains(kernel))
      loader.say(
          fmt::format("times are rougher without machine code for {}: {}",
                      parsed->architecture, error.what()));
  }
}

std::optional<PtxKernel> Unit::lower(const std::string &symbol) {
  std::optional<PtxKernel> read =
      mentions(symbol) ? assembler().reader.lower(symbol) : std::nullopt;
  if (!read)
    return read;
  if (!read->isDeviceFunction && !assembled.contains(symbol))
    assemble(symbol);
  parsed->complete(*read, assembled);
  return read;
}

const PtxVariable *Unit::findGlobal(const std::string &symbol) {
  if (!parsed && !mentions(symbol))
    return nullptr;
  assembler();
  const auto found = globals.find(symbol);
  return found == globals.end() ? nullptr : &found->second;
}

std::vector<std::string> Unit::kernelNames() {
  std::vector<std::string> names;
  for (const PtxEntry &entry : assembler().reader.entries())
    names.push_back(entry.name);
  return names;
}

std::vector<unsigned> Unit::parameterAlignments(const std::string &kernel) {
  for (PtxEntry &entry : assembler().reader.entries())
    if (entry.name == kernel)
      return std::move(entry.parameterAlignments);
  return {};
}

unsigned Unit::ptxArchitecture() {
  return architectureNumber(assembler().reader.target());
}

} // namespace gpufeat::standin
