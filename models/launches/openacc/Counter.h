// How often each part of a function runs, at given sizes.
#pragma once

#include "models/formats/report/OpenAccFunction.h"
#include "models/launches/sites/Binding.h"

#include <functional>

namespace gpufeat {
class ExpressionEvaluator;
} // namespace gpufeat

namespace gpufeat::offload {

/// Throws where the host's arithmetic would overflow in an argument.
void checkArguments(const LaunchSite &site, const Kernel &kernel,
                    const Settings &settings);

/// Every size at `value`, and all else at its default. A radius, which would
/// leave the loops no work if it were that large, stays small.
Settings equalSizes(const Function &function, double value);

class Counter {
public:
  /// Borrows `function`. Throws for a value that does not fit its variable.
  Counter(const Function &function, const Settings &settings);
  Counter(const Counter &) = delete;
  ~Counter();

  /// In all. The first loop has one.
  double iterations(unsigned loop);
  /// The mean, each time that it is reached.
  double trips(unsigned loop);
  double executions(unsigned block);
  /// Over a block's executions. `amount` may depend on `terms` alone.
  double sum(unsigned block, const std::vector<Term> &terms,
             const std::function<double()> &amount);

  /// Sets the counters of a loop and those around it: 0 is the first iteration
  /// and 1 the last.
  void moveTo(unsigned loop, double position);
  /// At the present counters; 0 where it is unknown.
  double value(Term term);
  /// How far one more iteration of `loop` would move it.
  double step(Term term, unsigned loop);

  /// The most that the GPU has to hold.
  double peakBytes();
  /// A loop or a branch that was taken for granted.
  std::vector<Assumption> assumptions() const;

  const Function &function;

private:
  double walk(unsigned loop, const std::vector<Branch> &branches,
              const std::vector<Term> &terms,
              const std::function<double()> &amount);

  Expressions expressions;
  std::unique_ptr<ExpressionEvaluator> evaluator;
  std::vector<std::optional<double>> loopTotals, blockTotals;
  std::map<SourceLocation, Assumption> assumed;
};

} // namespace gpufeat::offload
