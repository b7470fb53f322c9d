// What keeps a fault in the analysis from reaching the compiler.
#include "models/base/Isolated.h"

#include <gmock/gmock.h>

#include <csignal>
#include <stdexcept>

namespace gpufeat {
namespace {

using testing::ElementsAre, testing::FieldsAre;

TEST(Isolated, PassesMessagesAndNothingElse) {
  int untouched = 1;
  const std::string large(1 << 20, 'x');
  const IsolatedResult result = startIsolated(
      [&](const SendMessage &send) {
        untouched = 2;
        send("empty", "");
        send("large", large);
      },
      10)();
  EXPECT_THAT(result.messages,
              ElementsAre(FieldsAre("empty", ""), FieldsAre("large", large)));
  EXPECT_EQ(result.find("empty"), "");
  EXPECT_EQ(result.find("absent"), std::nullopt);
  EXPECT_EQ(result.failure, "");
  EXPECT_EQ(untouched, 1);
}

TEST(Isolated, KeepsWhatWasSentBeforeACrash) {
  const IsolatedResult result = startIsolated(
      [](const SendMessage &send) {
        send("first", "text");
        std::raise(SIGSEGV);
      },
      10)();
  EXPECT_THAT(result.messages, ElementsAre(FieldsAre("first", "text")));
  EXPECT_TRUE(result.crashed);
}

TEST(Isolated, TurnsAnExceptionIntoItsText) {
  const IsolatedResult result = startIsolated(
      [](const SendMessage &) { throw std::runtime_error("cause"); }, 10)();
  EXPECT_EQ(result.failure, "cause");
  EXPECT_FALSE(result.crashed);
}

TEST(Isolated, StopsAnEndlessLoop) {
  const IsolatedResult result = startIsolated(
      [](const SendMessage &send) {
        for (volatile bool going = true; going;) {
        }
        send("never", "");
      },
      1)();
  EXPECT_EQ(result.failure, "the analysis took more than 1 s");
}

} // namespace
} // namespace gpufeat
