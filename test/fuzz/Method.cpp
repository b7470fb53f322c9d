// The file of a trained method, and an answer from it.
#include "models/kernel/methods/TrainedMethod.h"
#include "test/fuzz/Fuzz.h"

void gpufeat::fuzz(std::string_view input) {
  const TrainedMethod trained = parseMethod(input);
  const std::string saved = serializeMethod(trained);
  require(serializeMethod(parseMethod(saved)) == saved,
          "a method survives saving and loading");
  if (!isLearner(trained.method))
    return;
  std::vector<float> scaled;
  for (const Scale &scale : trained.regressor.inputs)
    scaled.push_back(scale.apply(1000));
  const double time = trained.regressor.predict(scaled);
  require(std::isfinite(time) && time > 0, "a time is finite and positive");
}
