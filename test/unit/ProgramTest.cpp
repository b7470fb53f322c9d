// Kernel programs: saved and loaded, refused when malformed, and safe to run
// whenever they are accepted.
#include "models/base/Error.h"
#include "models/kernel/plan/Plan.h"
#include "models/kernel/predict/Predictor.h"
#include "test/unit/GeneratedKernel.h"
#include "test/unit/Mutation.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <cmath>

namespace gpufeat {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Has a call, a loop over data, and every kind of memory.
Json variedProgram() {
  return Json::parse(R"({
    "functions": [
      ["arg p64", "var p64", "var p64 #1", "var p64 #2", "reg i32 @1",
       "const i32 #31", "index p64 %0 %4 #8", "load %6 *8 !8", "part i32 %7",
       "part i32 %7 #4", "index p64 %1 %4 #4", "store %10 %8 *4 !256",
       "barrier", "load i32 %10 #4 *4", "shfl i32 %13 %5 %5 #3",
       "call %2 %14 #1", "part i32 %15", "jump #1",
       "phi i32 %8 %25", "index p64 %3 %18 #1", "load i8 %19 *1",
       "cvt f32 %20", "tex f32 %9 %21 *4", "math f32 %22 #9",
       "atomic i32 %6 %16 *4 !128", "add i32 %18 %5",
       "cmp i1 %25 %9 #4 !1", "branch %26 #1 *2 @1",
       "phi i32 %24", "work i32 %28 *2", "index p64 %0 %29 #-4",
       "store %30 %28 *4", "return"],
      ["param p64", "param i32 #1", "store %0 %1 *4", "load i32 %0 *4",
       "udiv i32 %3 %1", "return %4"]],
    "variables": [
      {"name": "tile", "space": "shared", "bytes": 256, "contents": "",
       "alignment": 16, "lacks_contents": false},
      {"name": "own", "space": "local", "bytes": 4, "contents": "",
       "alignment": 16, "lacks_contents": false},
      {"name": "table", "space": "constant", "bytes": 2, "contents": "01ff",
       "alignment": 16, "lacks_contents": false}],
    "files": ["", "k.cu"],
    "locations": [0, 0, 0, 1, 7, 0],
    "unseen_callees": ["vprintf"],
    "machine_code": "0871002922000275041375800100002a7104157500"})");
}

TEST(Program, SurvivesSavingAndLoading) {
  EXPECT_EQ(Json(variedProgram().get<Program>()), variedProgram());
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Program program =
        *GeneratedKernel(seed, Regularity::Irregular).kernel.program;
    EXPECT_EQ(Json(program).get<Program>().functions, program.functions);
  }
}

TEST(Program, IsRefusedWhereItsCodeIsMalformed) {
  using Code = std::vector<std::string>;
  for (const auto &[code, cause] : std::vector<std::pair<Code, std::string>>{
           {{}, "does not end"},
           {{"const i32"}, "does not end"},
           {{"dance", "return"}, "unknown operation 'dance'"},
           {{"const i32 ?1", "return"}, "unknown field '?1'"},
           {{"const i32 #1x", "return"}, "'1x' is not a number"},
           {{"const i65", "return"}, "instruction 0 is malformed"},
           {{"const f8", "return"}, "instruction 0 is malformed"},
           {{"abs i32 %0", "return"}, "instruction 0 is malformed"},
           {{"const i32", "add i32 %0", "return"}, "instruction 1 is"},
           {{"fence", "abs i32 %0", "return"}, "instruction 1 is"},
           {{"var p64 #3", "return"}, "instruction 0 is malformed"},
           {{"reg i32 #99", "return"}, "instruction 0 is malformed"},
           {{"call", "return"}, "instruction 0 is malformed"},
           {{"return @2"}, "instruction 0 is malformed"},
           {{"arg p64", "load i32 %0", "return"}, "instruction 1 is"},
           {{"const i32", "part i32 %0", "return"}, "instruction 1 is"},
           {{"jump #1", "phi i32", "return"}, "instruction 1 is"},
           {{"jump"}, "block 0 has a bad jump"},
           {{"jump #1"}, "block 0 has a bad jump"},
           {{"const i1", "branch %0 #1 *2", "jump #2", "jump #1"},
            "a jump enters a loop"},
           {{"const i1", "jump #1", "jump #2", "jump #3", "branch %0 #1 *4",
             "jump #2"},
            "loops overlap"}}) {
    Json json = variedProgram();
    json["functions"][0] = code;
    EXPECT_THAT([&] { json.get<Program>(); },
                ThrowsMessage<Error>(HasSubstr(cause)))
        << json["functions"][0];
  }
}

TEST(Program, IsRefusedWhereItsTablesAreMalformed) {
  for (const auto &[path, value, cause] :
       std::vector<std::tuple<std::string, Json, std::string>>{
           {"/functions", Json::array(), "no function"},
           {"/variables/0/space", "heap", "unknown memory space 'heap'"},
           {"/variables/0/bytes", 1ULL << 50, "'tile' is too large"},
           {"/variables/2/contents", "0g", "hexadecimal"},
           {"/locations/3", 2, "names no file"},
           {"/machine_code", "1f0000", "machine code is malformed"},
           {"/machine_code", "137580090000", "machine code is malformed"},
           {"/machine_code", "08710008", "machine code is malformed"}}) {
    Json json = variedProgram();
    json[Json::json_pointer(path)] = value;
    EXPECT_THAT([&] { json.get<Program>(); },
                ThrowsMessage<Error>(HasSubstr(cause)))
        << path;
  }
}

TEST(Program, IsAnsweredOrRefusedAfterAnyDamage) {
  GeneratedKernel subject(0, Regularity::Regular);
  subject.launch.grid.x = 3;
  const std::array originals{variedProgram().get<Program>(),
                             *subject.kernel.program};
  constexpr unsigned kMutants = 2000;
  unsigned answered = 0;
  for (unsigned seed = 0; seed < kMutants; ++seed) {
    std::mt19937 random(seed);
    Program &program = *subject.kernel.program = originals[seed % 4 / 3];
    for (unsigned changes = 0; changes <= seed % 3; ++changes)
      mutate(program, random);
    try {
      verify(program);
      const Prediction prediction =
          predict(subject.kernel, Plan(*subject.kernel.program), subject.launch,
                  bundledDevice("h100"), bundledModel().get());
      EXPECT_TRUE(prediction.timeUs.value > 0 &&
                  std::isfinite(prediction.timeUs.value))
          << "seed " << seed;
      ++answered;
    } catch (const Error &error) {
      EXPECT_STRNE(error.what(), "");
    }
  }
  EXPECT_GT(answered, kMutants / 5);
}

} // namespace
} // namespace gpufeat
