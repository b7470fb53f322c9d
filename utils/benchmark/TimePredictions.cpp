// Predicts each launch of a table once through the C API, on one thread, and
// prints each one's CPU time in microseconds. A kernel's first pays for its
// plan.
#include "gpufeat.h"
#include "models/base/Error.h"
#include "models/base/Text.h"
#include "models/launches/input/LaunchTable.h"

#include <ctime>

using namespace gpufeat;

static double cpuUs() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return 1e6 * static_cast<double>(now.tv_sec) +
         1e-3 * static_cast<double>(now.tv_nsec);
}

int main(int count, char **arguments) try {
  if (count != 3)
    throw Error("usage: time-predictions REPORTS TABLE");
  gpufeat_predictor *predictor = gpufeat_open(&arguments[1], 1, nullptr);
  if (!predictor)
    throw Error("{}", gpufeat_last_error());
  const Table table = readLaunchTable(arguments[2]);
  for (const Table::Row &row : table.rows) {
    const auto number = [&](std::string_view column) -> std::uint32_t {
      return parseCount(table.cell(row, column), column);
    };
    const std::string kernel(table.cell(row, "kernel")),
        source(table.cell(row, "source")), args(table.cell(row, "args"));
    const gpufeat_launch launch{
        .size = sizeof launch,
        .kernel = kernel.c_str(),
        .source = source.c_str(),
        .grid = {number("grid_x"), number("grid_y"), number("grid_z")},
        .block = {number("block_x"), number("block_y"), number("block_z")},
        .dynamic_shared_bytes = number("dynamic_shared_bytes"),
        .arguments_text = args.c_str()};
    gpufeat_prediction prediction{.size = sizeof prediction};
    const double startUs = cpuUs();
    if (gpufeat_predict(predictor, &launch, &prediction) != 0)
      throw Error("{}", gpufeat_last_error());
    fmt::print("{:.1f}\n", cpuUs() - startUs);
  }
  gpufeat_close(predictor);
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
