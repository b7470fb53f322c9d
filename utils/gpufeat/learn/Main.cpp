// gpufeat-learn, which `gpufeat calibrate`, `measure`, `train` and `evaluate`
// hand over to.
#include "utils/gpufeat/learn/Learn.h"
#include "utils/gpufeat/options/CommandLine.h"

int main(int count, char **arguments) {
  using namespace gpufeat;
  try {
    CLI::App app("Trains and evaluates gpufeat's model.", "gpufeat");
    app.require_subcommand(1);
    addCalibrate(app);
    addMeasure(app);
    addTrain(app);
    addEvaluate(app);
    runCommandLine(app, count, arguments);
  } catch (const std::exception &error) {
    reportFailure(error.what());
  }
  return static_cast<int>(exitStatus());
}
