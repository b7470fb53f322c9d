// What keeps a fault in the analysis from reaching the compiler.
#include "models/base/Isolated.h"

#include <gmock/gmock.h>

#include <csignal>
#include <stdexcept>

namespace gpufeat {
namespace {

using testing::ElementsAre;

TEST(Isolated, PassesMessagesAndNothingElse) {
  int untouched = 1;
  const std::string large(1 << 20, 'x');
  const IsolatedResult result = startIsolated(
      [&](const SendMessage &send) {
        untouched = 2;
        send("");
        send(large);
      },
      10)();
  EXPECT_THAT(result.messages, ElementsAre("", large));
  EXPECT_EQ(result.failure, "");
  EXPECT_EQ(untouched, 1);
}

TEST(Isolated, KeepsWhatWasSentBeforeACrash) {
  const IsolatedResult result = startIsolated(
      [](const SendMessage &send) {
        send("first");
        std::raise(SIGSEGV);
      },
      10)();
  EXPECT_THAT(result.messages, ElementsAre("first"));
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
        send("never");
      },
      1)();
  EXPECT_EQ(result.failure, "the analysis took more than 1 s");
}

} // namespace
} // namespace gpufeat
