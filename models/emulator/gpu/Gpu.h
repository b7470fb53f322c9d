// A GPU made of the CPU: it computes each launch, within a budget, and predicts
// its time from what it did. One thread at a time may use it.
#pragma once

#include "models/base/Error.h"
#include "models/emulator/memory/DeviceMemory.h"
#include "models/emulator/memory/Fault.h"
#include "models/kernel/predict/Predictor.h"

#include <functional>

namespace gpufeat::emulator {

/// The program would get results that were not computed. It says why.
struct NotComputed : Error {
  using Error::Error;
};

/// What a launch's time rests on.
enum class DataUsed : std::uint8_t {
  None, ///< Its work does not depend on data.
  Real,
  Guessed ///< Some that it depends on was never computed.
};

struct Outcome {
  Ranged timeUs;
  std::string_view limit;
  bool dataDependent = false;
  DataUsed data = DataUsed::None;
  /// False past the budget, and for what cannot be computed.
  bool isComputed = true;
  bool isSkipped = false; ///< An equal launch had already done its work.
  /// Of what it reads, the share that L2 no longer held.
  double coldShare = 0;
  std::vector<std::string> unmodelled, notes;
  /// For `Hints::observation`. It comes with a kernel's first launch on real
  /// data, and with each that takes far longer than those before.
  std::shared_ptr<const std::string> observation;
  /// With the kernel and line in its cause. Such a launch has no time, unless
  /// it is `Unsupported`: that one is predicted by sampling, as past the
  /// budget.
  std::optional<Fault> fault;
  std::string printed; ///< By the kernel's printf.
};

class Gpu {
public:
  struct Options {
    double budgetSeconds = 60;
    bool timingOnly = false; ///< Nothing throws `NotComputed`.
    /// Called about every second of computing, from any thread.
    std::function<void(const Kernel &, double secondsSpent)> progress;
  };
  struct LoadedKernel;

  Gpu(Device device, std::shared_ptr<const Model> model, Options options);
  ~Gpu();

  /// `variables` has the address of each global or constant one among the
  /// program's, in their order; the others' entries do not count. The kernel
  /// must have a program, and outlive this.
  LoadedKernel &load(const Kernel &kernel,
                     std::vector<std::uint64_t> variables);
  /// The arguments hold real addresses. Throws `Error` for a launch that the
  /// GPU would refuse.
  Outcome launch(LoadedKernel &kernel, const Launch &launch);

  /// Either side is inside one allocation or is the program's own memory.
  /// Throws `NotComputed` where that would get stale bytes.
  void copy(void *to, const void *from, std::uint64_t bytes);
  /// Repeats `pattern`, inside one allocation.
  void fill(void *to, std::span<const std::uint8_t> pattern,
            std::uint64_t bytes);
  /// Call it before the program may look at pinned or managed memory. Throws
  /// `NotComputed` where some of that is stale.
  void checkHostVisible() const;

  double secondsSpent() const;
  bool isPastBudget() const;

  const Device device;
  DeviceMemory memory;

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace gpufeat::emulator
