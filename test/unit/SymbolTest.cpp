// Recorded arguments are written by the types in the kernel's mangled name.
#include "models/formats/recording/Symbol.h"

#include <gtest/gtest.h>

namespace gpufeat {
namespace {

/// "name: args", with every byte of every argument 0xff.
std::string describe(const std::string &mangled,
                     const std::vector<unsigned> &bytes) {
  std::vector<Argument> arguments;
  for (const unsigned count : bytes)
    arguments.push_back({std::vector<std::uint8_t>(count, 0xff)});
  const Symbol symbol(mangled, bytes);
  return symbol.name() + ": " + symbol.format(arguments);
}

TEST(Symbol, GivesTheTypesOfArguments) {
  EXPECT_EQ(describe("_Z1kv", {}), "k: ");
  EXPECT_EQ(describe("_Z1kijmPKf", {4, 4, 8, 8}),
            "k: -1 4294967295 18446744073709551615 @0");
  // k(Pair<int, float *>, float (*)[32], void (*)(int, int))
  EXPECT_EQ(describe("_Z1k4PairIiPfEPA32_fPFviiE", {2, 8, 8}),
            "k: x:ffff @0 @0");
  EXPECT_EQ(describe("_ZN12_GLOBAL__N_11kIsLi4EEEvT_", {2}),
            "(anonymous namespace)::k<short, 4>: -1");
}

TEST(Symbol, KeepsANameThatWouldExpandWithoutEnd) {
  // Each parameter is a pair of the one before.
  std::string name = "_Z1k1PIiiE";
  for (const char last :
       std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    name += std::string("S_IS") + last + "_S" + last + "_E";
    if (last == '1')
      EXPECT_EQ(Symbol(name, {}).name(), "k");
  }
  EXPECT_EQ(Symbol(name, {}).name(), name);
}

TEST(Symbol, FallsBackOnBytes) {
  EXPECT_EQ(describe("main$_omp_fn$0", {2}), "main$_omp_fn$0: x:ffff");
  EXPECT_EQ(describe("_Z1kii", {2}), "k: x:ffff");
  EXPECT_EQ(describe("_Zbroken", {1}), "_Zbroken: x:ff");
}

} // namespace
} // namespace gpufeat
