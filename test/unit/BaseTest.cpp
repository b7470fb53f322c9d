// Quantiles, the limits of JSON and CBOR, and the correction by measured times.
#include "models/base/Demangle.h"
#include "models/base/Error.h"
#include "models/base/Json.h"
#include "models/base/Quantile.h"
#include "models/base/Text.h"
#include "models/kernel/predict/Correction.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace gpufeat {
namespace {

TEST(Quantile, Interpolates) {
  EXPECT_EQ(quantile({4, 1, 2, 3}, 0.5), 2.5);
  EXPECT_EQ(quantile({4, 1, 2}, 0.75), 3);
  EXPECT_EQ(quantile({4, 1, 2}, 1), 4);
  EXPECT_EQ(quantile({}, 0.5), 0);
}

TEST(ShortHash, IsFnv1a) { EXPECT_EQ(shortHash("foobar"), "bf9cf968"); }

TEST(Json, ReadsWhatTheLibraryReads) {
  const std::string text =
      R"({"a": [1, -2, 3.5, {"b": [[], {}]}, null], "c": "d", "e": true})";
  const auto expected = nlohmann::json::parse(text);
  EXPECT_EQ(parseJson(text), expected);
  std::string bytes;
  nlohmann::json::to_cbor(expected, bytes);
  EXPECT_EQ(parseCbor(bytes), expected);
  EXPECT_THROW(parseJson(text + "x"), nlohmann::json::parse_error);
  EXPECT_THROW(parseCbor(bytes.substr(0, 9)), nlohmann::json::parse_error);
}

TEST(Json, RefusesDeepNesting) {
  EXPECT_NO_THROW(parseJson(std::string(64, '[') + std::string(64, ']')));
  EXPECT_THROW(parseJson(std::string(65, '[') + std::string(65, ']')), Error);
  // An array of one item, and a string in chunks.
  for (const char opening : {'\x81', '\x7f'})
    EXPECT_THROW(parseCbor(std::string(1 << 20, opening)), Error);
}

TEST(Demangle, ReadsANameWithManyBackReferences) {
  std::string mangled = "_Z1kPf", readable = "k(float*";
  for (int more = 0; more < 40; ++more) {
    mangled += "S_";
    readable += ", float*";
  }
  EXPECT_EQ(demangle(mangled), readable + ")");
}

/// All errors share a part of variance 3, and a measurement scatters by 1.
struct Anywhere {
  static double covariance(const Anywhere &) { return 3; }
  static double noise() { return 1; }
};

TEST(Correction, WeighsMeasurementsAgainstTheirNoise) {
  const auto one = Correction<Anywhere>::fit({{}}, std::array{0.8});
  EXPECT_NEAR(one.at({}).logFactor, 0.8 * 3 / 4, 1e-12);
  EXPECT_NEAR(one.at({}).doubtLeft, 0.5, 1e-12);
  const auto two = Correction<Anywhere>::fit({{}, {}}, std::array{0.8, 0.4});
  EXPECT_NEAR(two.at({}).logFactor, 1.2 * 3 / 7, 1e-12);
  // Each alone would have given 0.6 and 0.3 for the other.
  EXPECT_NEAR(two.spread, (0.5 + 0.2) / 2, 1e-12);
  EXPECT_EQ(Correction<Anywhere>::fit({}, {}).at({}).logFactor, 0);
}

} // namespace
} // namespace gpufeat
