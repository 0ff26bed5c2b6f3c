#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "core/base/parallel.h"
#include "core/base/sha256.h"
#include "core/base/status.h"

namespace milserve {
namespace {

TEST(Sha256, MatchesThePublishedExample) {
  EXPECT_EQ(Sha256::HexOf("abc"),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(ThreadPool, RunsEachNestedItemOnceWithinItsBound) {
  ThreadPool pool(3);
  std::atomic<int> computing = 0;
  std::atomic<bool> exceeded = false;
  std::vector<std::atomic<int>> visits(200);
  const auto visit = [&](size_t item) {
    if (++computing > 3) exceeded = true;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    ++visits[item];
    --computing;
    return absl::OkStatus();
  };
  const auto nested = [&] {
    return ParallelFor(
        10, [&](size_t i) { return ParallelFor(20, [&](size_t j) { return visit(i * 20 + j); }); });
  };
  std::vector<std::jthread> callers(5);
  for (std::jthread& caller : callers)
    caller = std::jthread([&] { EXPECT_TRUE(pool.Run(nested).ok()); });
  callers.clear();
  EXPECT_FALSE(exceeded);
  for (const std::atomic<int>& count : visits) ASSERT_EQ(count, 5);
}

TEST(ThreadPool, ReturnsTheFirstErrorAndSurvivesAFailedAllocation) {
  ThreadPool pool(4);
  EXPECT_EQ(pool.Run([] {
    return ParallelFor(99, [](size_t i) { return i < 40 ? absl::OkStatus() : Invalid(i); });
  }),
            Invalid(40));
  EXPECT_TRUE(absl::IsResourceExhausted(pool.Run(
      [] { return ParallelFor(9, [](size_t) -> absl::Status { throw std::bad_alloc(); }); })));
}

TEST(ThreadPool, TryRunGivesUpWhenAllSlotsAreTaken) {
  ThreadPool pool(1);
  const auto attempt = [&] { return pool.TryRun([] { return absl::OkStatus(); }).has_value(); };
  EXPECT_TRUE(pool.Run([&] { return attempt() ? Invalid("it ran") : absl::OkStatus(); }).ok());
  EXPECT_TRUE(attempt());
}

}  // namespace
}  // namespace milserve
