// Several reports, and finding a kernel among them.
#pragma once

#include "models/formats/program/KernelNames.h"
#include "models/formats/report/Report.h"
#include "models/kernel/plan/PlanCache.h"

#include <array>
#include <unordered_map>

namespace gpufeat {

/// Valid while its `ReportSet` lives.
struct FoundKernel {
  const Report *report = nullptr;
  const Kernel *kernel = nullptr;
};

class ReportSet {
public:
  /// A prediction cannot trust the initialiser of a variable that may be
  /// written. A run from the program's start needs them all.
  enum class Initialisers : std::uint8_t { Lasting, All };

  explicit ReportSet(std::vector<Report> reports,
                     Initialisers kept = Initialisers::Lasting);
  ReportSet(ReportSet &&) = default;
  ReportSet &operator=(ReportSet &&) = default;

  /// Loads files, and every `*.gpufeat.json` below folders. A bad one adds its
  /// cause to `errors` and is left out.
  static ReportSet load(const std::vector<std::filesystem::path> &paths,
                        std::vector<std::string> &errors,
                        Initialisers kept = Initialisers::Lasting);

  const std::vector<Report> &reports() const { return all; }

  /// Finds a kernel by its mangled name (Clang's or nvcc's), its readable name,
  /// its signature or its bare name, in the build that suits `architecture`.
  /// `source`, which may be empty, tells equal names apart. Throws where no
  /// kernel or more than one is meant.
  FoundKernel find(std::string_view name, std::string_view source,
                   unsigned architecture) const;

  bool defines(const std::string &mangledName) const {
    return byName.front().contains(mangledName);
  }

  PlanCache &plans() const { return *planCache; }

private:
  std::unique_ptr<PlanCache> planCache = std::make_unique<PlanCache>();
  std::vector<Report> all;
  /// By the kinds of `NameKeys`.
  std::array<std::unordered_map<std::string, std::vector<FoundKernel>>, 4>
      byName;
};

/// Each kernel of `report` once, in the build that suits `architecture`: the
/// newest that such a GPU could run, else the oldest. 0 asks for the newest.
std::vector<const Kernel *> kernelsFor(const Report &report,
                                       unsigned architecture);

} // namespace gpufeat
