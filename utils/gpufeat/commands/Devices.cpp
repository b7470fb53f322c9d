// gpufeat devices: the GPUs that can be asked about.
#include "utils/gpufeat/commands/Commands.h"

namespace gpufeat {
namespace {

Sheet listDevices(const std::vector<Device> &devices, Format format) {
  constexpr double kMiB = 1 << 20;
  Sheet sheet{.kind = "gpufeat-devices",
              .columns = {"id", "name", "architecture", "multiprocessors",
                          "clock_mhz", "l2_mib", "dram_gb_per_second",
                          "calibrated", "default"}};
  if (!isForPrograms(format))
    sheet.columns = {"id",     "name",      "architecture", "SMs",        "MHz",
                     "L2 MiB", "DRAM GB/s", "figures",      "default for"};
  for (const Device &device : devices) {
    const std::string architecture = fmt::format("sm_{}", device.architecture);
    const bool isDefault = defaultDevice(device.architecture).id == device.id;
    std::vector<Cell> cells = {device.id,
                               device.name,
                               architecture,
                               std::uint64_t(device.multiprocessors),
                               device.clockMhz,
                               device.l2Bytes / kMiB,
                               std::round(device.dramGbPerSecond)};
    if (isForPrograms(format))
      cells.insert(cells.end(), {device.calibrated, isDefault});
    else
      cells.insert(cells.end(), {std::string(device.calibrated ? "calibrated"
                                                               : "data sheet"),
                                 isDefault ? architecture : ""});
    sheet.rows.push_back({std::move(cells)});
  }
  return sheet;
}

} // namespace

void addDevices(CLI::App &app) {
  struct Options {
    std::string device;
    OutputOptions output;
  };
  const auto options = std::make_shared<Options>();
  CLI::App &command = addSubcommand(app, "devices", "The GPUs that are known",
                                    "gpufeat devices --format csv");
  command
      .add_option("--device", options->device,
                  "Only this one; a device file is checked and shown")
      ->type_name("GPU");
  addOutputOptions(command, options->output);
  command.callback([options] {
    const Format format = options->output.format();
    options->output.write(render(
        listDevices(options->device.empty()
                        ? bundledDevices()
                        : std::vector<Device>{findDevice(options->device)},
                    format),
        format));
  });
}

} // namespace gpufeat
