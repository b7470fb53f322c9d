// Hints as users write them, by the source's names, and their translation into
// what they say about one launch.
#pragma once

#include "models/kernel/execute/Patterns.h"
#include "models/launches/input/BufferFile.h"
#include "models/launches/input/Condition.h"
#include "models/launches/input/ReportSet.h"
#include "models/launches/sites/Binding.h"

namespace gpufeat {

class UserHint {
public:
  /// Throws for malformed text.
  explicit UserHint(StoredHint hint);

  /// As above, and reads the file that `text` names, relative to `folder`.
  static UserHint read(std::string text, std::string origin,
                       const std::filesystem::path &folder);

  const StoredHint &stored() const { return written; }

  /// The path in `file(PATH)`; empty for other hints.
  std::string dataFile() const { return kind == Kind::File ? file : ""; }

  /// The names that its conditions and formulas use.
  const Names &names() const { return usedNames; }

  bool appliesTo(FoundKernel found, PlanCache &plans) const;
  /// Whether it applies to any kernel, and the words for when it does not.
  bool appliesTo(const Report &report, PlanCache &plans) const;
  bool appliesTo(const ReportSet &reports) const;
  std::string describeMismatch() const;

  /// Adds the hint to `launch`, where it applies and its conditions hold.
  /// Returns the names that have no value, and then adds nothing. Throws for a
  /// value out of its range.
  Names addTo(Launch &launch, FoundKernel found, PlanCache &plans,
              const Settings &settings) const;

private:
  enum class Kind : std::uint8_t { Trips, Probability, Pattern, File };
  struct Conversions;

  void parse(std::string_view text);
  void parseScope(std::string_view text);
  void parseLine(std::string_view place, std::string_view value);
  void parseContents(std::string_view value);
  std::optional<std::string> findFile(const Kernel &kernel,
                                      PlanCache &plans) const;
  std::optional<NamedBuffer> findBuffer(const Kernel &kernel,
                                        const Report &report) const;
  Contents contents(const std::vector<double> &values,
                    const BufferUse &use) const;

  StoredHint written;
  Kind kind = Kind::Trips;
  std::string scope, buffer, file;
  unsigned line = 0;
  const PatternForm *pattern = nullptr;
  std::vector<Condition> conditions;
  std::vector<std::string> formulas;
  Names usedNames;
  std::shared_ptr<Conversions> conversions;
};

/// One hint a line, with `#` comments. A bad line adds its cause to `errors`.
std::vector<UserHint> readHintsFile(const std::filesystem::path &path,
                                    std::vector<std::string> &errors);

/// Where the hints for a source file are looked for.
inline std::string hintsFileOf(const std::string &source) {
  return source + ".hints";
}

} // namespace gpufeat
