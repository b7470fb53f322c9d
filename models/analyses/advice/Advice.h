// What would make a launch or a program faster, and by how much.
#pragma once

#include "models/launches/answer/Answer.h"

#include <span>

namespace gpufeat {

class Inspection;
struct Recording;

struct Advice {
  std::string_view id; ///< Stable: "uncoalesced-access".
  SourceLocation location;
  std::vector<SourceLocation> alsoAt; ///< Other lines with the same fault.
  std::string fault, remedy;
  /// The time as it is over the time without the fault; at least 1.1.
  double speedUp = 1;
  double savedUs = 0;             ///< Over all of a site's launches.
  const Kernel *kernel = nullptr; ///< Null where it is about the program.
};

struct AdviceKind {
  std::string_view id, title;
};
std::vector<AdviceKind> adviceKinds();

/// The advice that the user does not want to see.
class Silence {
public:
  /// Takes `ID[,ID…]`, with `all` for every id and `KERNEL@` in front for one
  /// kernel. Throws for an unknown id.
  void add(std::string_view text);
  bool covers(std::string_view id, const Kernel *kernel) const;

private:
  std::vector<std::pair<std::string, std::string>> kernelsAndIds;
};

/// About one launch or site, the largest speed-up first. Empty for an answer
/// without a time. Safe to call from several threads.
std::vector<Advice> adviseOn(const Answer &answer, const Silence &silence = {});
std::vector<Advice> adviseOn(const Inspection &launch,
                             const Silence &silence = {});

/// About a report as a whole. `sites` answer all its sites at these settings.
std::vector<Advice> adviseOnReport(const Report &report,
                                   std::span<const Answer *const> sites,
                                   const Settings &settings,
                                   const Silence &silence = {});

/// About what the host did in a recorded run, by the times that were measured.
std::vector<Advice> adviseOnRecording(const Recording &recording,
                                      const Answerer &answerer,
                                      const Silence &silence = {});

/// Each fault once, from the launch where it costs most; the costliest first.
std::vector<Advice> distinctAdvice(std::vector<Advice> all);

/// "6.2x faster", "15% faster"
std::string describeSpeedUp(double speedUp);
/// The fault, its other lines and the remedy, as one sentence.
std::string describeAdvice(const Advice &advice);
/// That, with the kernel in front and the speed-up behind.
std::string summariseAdvice(const Advice &advice);

} // namespace gpufeat
