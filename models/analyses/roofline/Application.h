// The launches of a whole program together: where their time goes, and which
// hardware would shorten it.
#pragma once

#include "models/analyses/roofline/Roofline.h"

namespace gpufeat {

/// Launches that were answered, and what it takes to ask about them again.
struct Work {
  const Answer *answer = nullptr;
  Settings settings;
};

/// On the device of `answerer`, with the build of the kernel that suits it.
Answer answerAgain(const Work &work, const Answerer &answerer);

/// Of all of an answer's launches; one whose count is unknown counts once. It
/// is 0 without a prediction.
double totalUsOf(const Answer &answer);

/// A sum over launches.
struct Total {
  double launches = 0;
  Ranged timeUs;
  std::array<double, kBoundClasses.size()> usByBound{};

  /// Adds nothing for an answer without a prediction.
  void add(const Answer &answer);
  Total &operator+=(const Total &other);
  /// The index of the class that takes most of the time.
  unsigned mainBound() const;
};

struct Application {
  struct KernelTotal {
    const Kernel *kernel = nullptr;
    Total total;
  };
  /// This GPU with one of its figures twice as good.
  struct Upgrade {
    std::string_view id, description;
    double timeUs = 0;
  };
  struct DeviceTotal {
    const Device *device = nullptr;
    std::optional<Total> total; ///< None where it would refuse a launch.
    std::string obstacle;       ///< Why it cannot run all of the work.
  };

  const Device *device = nullptr; ///< Null where nothing has a time.
  Total total;
  std::vector<KernelTotal> kernels; ///< The longest first.
  std::vector<Upgrade> upgrades;    ///< The most helpful first.
  std::vector<DeviceTotal> devices; ///< The fastest that can run it first.
  size_t untimed = 0;   ///< Sites and launches that the totals leave out.
  size_t uncounted = 0; ///< Sites that they count once, for want of a count.
  Names assumedCalls;   ///< Functions that they take to be called once.
  std::vector<std::string> libraryCalls; ///< Which they leave out too.
  size_t undercounted = 0; ///< Sites that may run more often than is counted.
  Names siteless;          ///< Kernels that are left out for want of a site.
  bool movesData = false;  ///< The source has copies, which no total holds.
};

/// On the GPU of the first work that has a time. It predicts everything again
/// for each upgrade and each known GPU, on all cores.
Application assessApplication(std::vector<Work> work);

} // namespace gpufeat
