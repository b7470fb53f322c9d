// Device files: choosing one, reading a user's, and writing one back.
#include "models/base/Error.h"
#include "models/formats/hardware/DeviceFile.h"

#include <gmock/gmock.h>

namespace gpufeat {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Device variantOfH100(std::string_view figures, std::string_view rest = "") {
  return parseDevice(
      fmt::format(R"({{"format": "gpufeat-device", "version": 1, "id": "mine",
        "name": "Mine", "based_on": "h100", {}
        "figures": [{{"source": "a guess", {}}}]}})",
                  rest, figures),
      "mine.json");
}

TEST(Device, IsFoundInAnySpelling) {
  EXPECT_EQ(findDevice("H100").multiprocessors, 132U);
  EXPECT_EQ(findDevice("NVIDIA H100 80GB HBM3").id, "h100");
  EXPECT_EQ(findDevice("NVIDIA A100-PCIE-40GB").id, "a100");
  EXPECT_EQ(findDevice("RTX 3090").id, "rtx3090");
  EXPECT_EQ(findDevice("a100-80gb").id, "a100-80gb");
  EXPECT_THAT([] { findDevice("h1000"); },
              ThrowsMessage<Error>(HasSubstr("unknown device 'h1000'")));
  EXPECT_THAT([] { findDevice("absent.json"); },
              ThrowsMessage<Error>(HasSubstr("cannot read absent.json")));
}

TEST(Device, DefaultIsTheCommonestOfTheNearestArchitecture) {
  const std::pair<unsigned, const char *> cases[] = {
      {61, "v100"}, {70, "v100"},    {75, "t4"},
      {80, "a100"}, {86, "rtx3090"}, {89, "rtx4090"},
      {90, "h100"}, {103, "b200"},   {120, "rtx5090"}};
  for (const auto &[architecture, id] : cases)
    EXPECT_EQ(defaultDevice(architecture).id, id);
}

TEST(Device, KeepsItsDramAtAnotherClock) {
  const Device boost = findDevice("h100"), half = findDevice("h100@990");
  EXPECT_EQ(half.id, "h100@990");
  EXPECT_EQ(half.l2ReadGbPerSecond, boost.l2ReadGbPerSecond / 2);
  EXPECT_EQ(half.emptyKernelUs, boost.emptyKernelUs * 2);
  EXPECT_EQ(half.dramGbPerSecond, boost.dramGbPerSecond);
  EXPECT_DOUBLE_EQ(half.dramLatencyCycles - half.l2LatencyCycles,
                   (boost.dramLatencyCycles - boost.l2LatencyCycles) / 2);
  EXPECT_THAT([] { findDevice("h100@1.4"); },
              ThrowsMessage<Error>(HasSubstr("a clock is given in MHz")));
}

TEST(Device, IsWrittenAsItIsRead) {
  for (const Device &device : bundledDevices()) {
    const Device copy = parseDevice(formatDevice(device), device.id);
    EXPECT_EQ(copy.sources, device.sources);
    EXPECT_EQ(copy.otherNames, device.otherNames);
    EXPECT_EQ(copy.calibrated, device.calibrated);
    for (const DeviceFigure &figure : deviceFigures())
      EXPECT_EQ(figure.of(copy), figure.of(device)) << figure.key;
  }
}

TEST(Device, InheritsFiguresButNotCalibration) {
  const Device device = variantOfH100(R"("multiprocessors": 114)");
  EXPECT_EQ(device.multiprocessors, 114U);
  EXPECT_EQ(device.sources.at("multiprocessors"), "a guess");
  EXPECT_EQ(device.clockMhz, findDevice("h100").clockMhz);
  EXPECT_EQ(device.architecture, 90U);
  EXPECT_FALSE(device.calibrated);
}

TEST(Device, BadFiguresAreRefusedByName) {
  const std::pair<const char *, const char *> cases[] = {
      {R"("clock_mhz": 0)", R"(mine.json: "clock_mhz" must be a positive)"},
      {R"("clock_mhz": "fast")", R"(positive number, not "fast")"},
      {R"("clock_ghz": 2)", R"("clock_ghz" is no figure)"},
      {R"("multiprocessors": 1.5)", "must be a whole number"},
      {R"("l2_bytes": 1024)", R"("l2_usable_bytes" exceeds "l2_bytes")"},
      {R"("l1_bytes": 1}, {"source": "", "l1_bytes": 2)", "given twice"},
      {R"("l1_bytes": 1}, {"l2_bytes": 2)", R"("source" is missing)"},
      {R"("l1_bytes": )", "not valid JSON: parse error at line 3"}};
  for (const auto &[figures, cause] : cases)
    EXPECT_THAT([text = figures] { variantOfH100(text); },
                ThrowsMessage<Error>(HasSubstr(cause)));
}

TEST(Device, OtherFilesAreRefusedByCause) {
  const std::pair<const char *, const char *> cases[] = {
      {"[]", "not a device file"},
      {R"({"format": "gpufeat-device", "version": 2})", "version 2 is not"},
      {R"({"format": "gpufeat-device", "version": 1, "sms": 3})",
       R"(unknown key "sms")"},
      {R"({"format": "gpufeat-device", "version": 1, "id": "a", "name": "A",
           "architecture": 80, "figures": []})",
       R"("multiprocessors" is missing)"}};
  for (const auto &[file, cause] : cases)
    EXPECT_THAT([text = file] { parseDevice(text, "f"); },
                ThrowsMessage<Error>(HasSubstr(cause)));
}

} // namespace
} // namespace gpufeat
