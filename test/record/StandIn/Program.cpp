// Programs for the stand-in. The first argument picks one, and a second is the
// exit status.
#include "StandIn.h"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <map>
#include <random>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace standin;

namespace {

int cells[64];
const Kernel kMark{"_Z4markPii", {8, 4}};

void launchMark(int tag, Launch details = {}) {
  int *pointer = cells;
  details.kernel = &kMark;
  details.arguments = {&pointer, &tag};
  launch(details);
}

void basic() {
  const Kernel axpy{"_ZN4blas4axpyIfEEvjT_PKS1_PS1_", {4, 4, 8, 8}};
  unsigned n = 4000000000;
  float a = 0.5F;
  int *x = cells, *y = cells + 1;
  copyToDevice(4096);
  for (const std::uint64_t ns : {9000, 2000, 2500})
    launch({&axpy, {&n, &a, &x, &y}, 16, 256, ns});
  launch({&axpy, {&n, &a, &y, &y}, 16, 256, 1500, 1, 13});
}

void calls() {
  for (const Call call : {Call::Extended, Call::Cooperative, Call::Packed})
    launchMark(static_cast<int>(call), {.call = call});
  // After an unload, the same handle is another kernel.
  Kernel reused{"plain_c", {2}};
  short small = 0x1234;
  double large = 1.5;
  launch({&reused, {&small}});
  unloadModule();
  reused = {"_Z5otherd", {8}};
  launch({&reused, {&large}});
}

void clusters() {
  for (const std::uint32_t cluster : {0, 4, 4, 2})
    launchMark(1, {.grid = 8, .cluster = cluster});
}

void pointers() {
  const Kernel copy{"_Z4copyPcS_", {8, 8}};
  alignas(128) static char device[8192], pinned[256], managed[256];
  allocate(device, sizeof device);
  allocate(pinned, sizeof pinned, Memory::Pinned);
  allocate(managed, sizeof managed, Memory::Managed);
  for (auto [to, from] : {std::pair<char *, char *>{device, device + 4096},
                          {device + 1024, device + 5120},
                          {device + 132, pinned},
                          {managed, pinned + 8}})
    launch({&copy, {&to, &from}});
}

/// The second launch's map was not made by the driver.
void tensors() {
  const Kernel load{"load", {128}};
  alignas(64) char map[128];
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  encodeTensorMap(map, reinterpret_cast<void *>(0x7f1234560000));
  launch({&load, {map}});
  std::ranges::fill(map, 0x11);
  launch({&load, {map}});
}

void graph() {
  int *pointer = cells, tag = 1;
  const Launch node{&kMark, {&pointer, &tag}};
  launchMark(1, {.call = Call::Captured});
  instantiateGraph(node);
  tag = 2;
  launchGraph();
  launchGraph();
  updateGraph(node);
  launchGraph();
}

void threads() {
  std::vector<std::jthread> workers;
  for (std::uint32_t tag = 0; tag < 4; ++tag)
    workers.emplace_back([tag] {
      for (int i = 0; i < 20000; ++i)
        launchMark(int(tag), {.grid = int(tag + 1), .stream = 20 + tag});
    });
}

void steps() {
  for (int step = 0; step < 20000; ++step)
    launchMark(step);
}

void forks() {
  launchMark(1);
  if (fork() == 0)
    std::exit(0);
  wait(nullptr);
  launchMark(2);
}

void lossy() {
  launchMark(1);
  launchMark(2, {.durationNs = 0});
  launchMark(3, {.call = Call::Lost});
  dropRecords(17);
}

/// Dies once its launch has reached the disk.
void killed() {
  launchMark(1);
  std::string folder = std::getenv("GPUFEAT_RECORD_PREFIX");
  const std::string wait =
      "until grep -qs _Z4mark '" + folder + "'*.gpurec; do sleep 0.05; done";
  std::system(wait.c_str()); // NOLINT(bugprone-command-processor)
  std::raise(SIGKILL);
}

/// Takes over the low descriptors and leaves its folder, as a daemon does.
void detached() {
  for (int descriptor = 3; descriptor < 64; ++descriptor)
    dup2(STDOUT_FILENO, descriptor);
  if (chdir("/") == 0)
    launchMark(1);
}

/// The kernel of sampling.cu, with every count 1000.
void sampled() {
  const Kernel walk{"_Z4walkPKiPf", {8, 8}};
  const std::vector<int> counts(256, 1000);
  const std::vector<float> out(256);
  allocate(counts.data(), 1024);
  allocate(out.data(), 1024);
  const void *pointers[] = {counts.data(), out.data()};
  launch({&walk, {&pointers[0], &pointers[1]}, 1, 256});
}

/// The kernel of calibrate.cu, launched as the probes' harness does.
void probes() {
  const Kernel empty{"_Z5emptyv", {}};
  const Kernel evict{"_ZN6corpus7harnessL7evictL2Ev", {}};
  for (int grid = 1000; grid <= 40000; grid += 1000) {
    const auto blocks = static_cast<std::uint64_t>(grid);
    launch({&empty, {}, grid, 32, 1000 + 20 * blocks});
    launch({&empty, {}, grid, 32, 1000 + 2 * blocks});
    launch({&evict, {}});
    launch({&empty, {}, grid, 32, 1400 + 2 * blocks});
  }
}

/// The kernels of extrapolate.cu, on STANDIN_SIZE elements: steps over all of
/// them, and a sweep over ever fewer.
void sized() {
  const Kernel step{"_Z4stepPf4Grid", {8, 8}}, sweep{"_Z5sweepPfi", {8, 4}};
  const int n = std::stoi(std::getenv("STANDIN_SIZE"));
  int *pointer = cells, grid[] = {3, n};
  copyToDevice(4ULL * n);
  for (int i = 0; i < n / 100000; ++i)
    launch({&step, {&pointer, grid}, (n + 255) / 256, 256, 1000U + n / 400});
  for (int left = n; left > 0; left -= 50000)
    launch({&sweep,
            {&pointer, &left},
            (left + 255) / 256,
            256,
            1000U + left / 400});
}

/// As many launches as STANDIN_SIZE says, of three kernels in no order.
void shuffled() {
  const Kernel kernels[] = {{"a", {}}, {"b", {}}, {"c", {}}};
  const int n = std::stoi(std::getenv("STANDIN_SIZE"));
  std::vector<const Kernel *> order;
  for (int i = 0; i < n; ++i)
    order.push_back(&kernels[i % 3]);
  std::shuffle(order.begin(), order.end(), std::minstd_rand(n));
  for (const Kernel *kernel : order)
    launch({kernel});
}

} // namespace

int main(int count, char **arguments) {
  const std::map<std::string, void (*)()> programs = {
      {"idle", [] {}},        {"basic", basic},     {"calls", calls},
      {"graph", graph},       {"threads", threads}, {"forks", forks},
      {"lossy", lossy},       {"killed", killed},   {"detached", detached},
      {"sampled", sampled},   {"probes", probes},   {"sized", sized},
      {"shuffled", shuffled}, {"steps", steps},     {"clusters", clusters},
      {"pointers", pointers}, {"tensors", tensors}};
  initialise();
  programs.at(arguments[1])();
  std::puts("the program ended");
  return count > 2 ? std::stoi(arguments[2]) : 0;
}
