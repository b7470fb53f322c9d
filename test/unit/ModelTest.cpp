// The trees against XGBoost's own answers, and the model's file.
#include "models/kernel/predict/Model.h"
#include "models/base/Error.h"
#include "models/kernel/predict/Predictor.h"
#include "models/training/fit/Boosting.h"
#include "test/unit/ModelChecksum.h"

#include <gmock/gmock.h>

#include <random>

namespace gpufeat {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// Few distinct values, so that many fall exactly on a threshold.
TrainingSet steppedSet(unsigned seed = 1) {
  TrainingSet set{.columns = 4};
  std::mt19937 random(seed);
  for (std::size_t index = 0; index < 400; ++index) {
    for (std::size_t column = 0; column < set.columns; ++column)
      set.rows.push_back(static_cast<float>(random() % 20) / 7 - 1);
    const std::span<const float> row = set.row(index);
    set.labels.push_back(row[0] * row[1] + (row[2] > 0 ? 1 : 0));
    set.weights.push_back(1 + index % 2);
  }
  return set;
}

TEST(Forest, AnswersAsXgboostDoes) {
  const TrainingSet set = steppedSet();
  // The last stops most branches short of the depth.
  for (const BoostingOptions &options : {BoostingOptions{40, 4, 0.3, 1},
                                         {40, 3, 0.3, 2, 0.5},
                                         {40, 7, 0.3, 20}}) {
    std::vector<float> reference;
    const Forest forest = boost(set, options, &reference);
    ASSERT_EQ(reference.size(), set.labels.size());
    double error = 0;
    for (std::size_t index = 0; index < reference.size(); ++index) {
      ASSERT_NEAR(forest.predict(set.row(index)), reference[index], 1e-5);
      error += std::abs(reference[index] - set.labels[index]);
    }
    EXPECT_LT(error / reference.size(), 0.3);
  }
}

TEST(Model, IsTheSameFromTheSameData) {
  const auto trained = [] {
    return serializeModel({.correction = boost(steppedSet(), {10, 3, 0.3, 1})});
  };
  EXPECT_EQ(trained(), trained());
}

TEST(Model, SurvivesSavingAndLoading) {
  Model model = *bundledModel();
  model.correction = boost(steppedSet(), {10, 3, 0.3, 1});
  model.ranges[1].low = -0.25;
  const std::string bytes = serializeModel(model);
  const Model loaded = parseModel(bytes);
  EXPECT_EQ(loaded.correction.inputs, model.correction.inputs);
  EXPECT_EQ(loaded.correction.thresholds, model.correction.thresholds);
  EXPECT_EQ(loaded.ranges[0].error.leaves, model.ranges[0].error.leaves);
  EXPECT_EQ(loaded.ranges[1].low, -0.25);
  EXPECT_EQ(serializeModel(loaded), bytes);
}

TEST(Model, IsRefusedWhenDamaged) {
  const std::string bytes = serializeModel(*bundledModel());
  const auto damaged = ThrowsMessage<Error>(HasSubstr("damaged"));
  for (std::size_t at = 0; at < bytes.size(); at += 1 + at / 4) {
    std::string changed = bytes;
    changed[at] ^= 1;
    EXPECT_THAT([&] { parseModel(changed); }, damaged) << at;
    EXPECT_THAT([&] { parseModel(bytes.substr(0, at)); }, damaged) << at;
  }
  for (const auto spoil : std::initializer_list<void (*)(Forest &)>{
           [](Forest &trees) { trees.leaves[0] = NAN; },
           [](Forest &trees) { trees.inputs[0] = 255; },
           [](Forest &trees) { trees.thresholds.pop_back(); },
           [](Forest &trees) { trees.depth = 64; }}) {
    Model model = *bundledModel();
    spoil(model.correction);
    EXPECT_THAT([&] { parseModel(serializeModel(model)); }, damaged);
  }
  EXPECT_THAT([] { loadModel("absent"); },
              ThrowsMessage<Error>(HasSubstr("cannot read absent/model.cbor")));
}

/// The bundled model as another gpufeat might have saved it, checksum and all.
std::string savedWith(std::string_view ours, std::string_view theirs) {
  std::string bytes = serializeModel(*bundledModel());
  bytes.resize(bytes.size() - sizeof(std::uint32_t));
  bytes.replace(bytes.find(ours), ours.size(), theirs);
  return withModelChecksum(bytes);
}

TEST(Model, IsRefusedFromAnotherVersion) {
  const auto refusal = [](const char *cause) {
    return ThrowsMessage<Error>(HasSubstr(cause));
  };
  EXPECT_THAT([] { parseModel(savedWith("version\2", "version\3")); },
              refusal("it has version 3"));
  EXPECT_THAT([] { parseModel(savedWith("gpufeat-model", "gpufeat-other")); },
              refusal("not a gpufeat model"));
  EXPECT_THAT([] { parseModel(savedWith("lane_use", "lane_odd")); },
              refusal("needs the feature 'lane_odd'"));
}

} // namespace
} // namespace gpufeat
