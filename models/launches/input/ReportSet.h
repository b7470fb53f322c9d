// Several reports, and finding a kernel among them.
#pragma once

#include "models/formats/report/Report.h"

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
  explicit ReportSet(std::vector<Report> reports);
  ReportSet(ReportSet &&) = default;
  ReportSet &operator=(ReportSet &&) = default;

  /// Loads files, and every `*.gpufeat.json` below folders. A bad one adds its
  /// cause to `errors` and is left out.
  static ReportSet load(const std::vector<std::filesystem::path> &paths,
                        std::vector<std::string> &errors);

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

private:
  std::vector<Report> all;
  /// From the most exact kind of name to the loosest.
  std::array<std::unordered_map<std::string, std::vector<FoundKernel>>, 4>
      byName;
};

/// Each kernel of `report` once, in the build that suits `architecture`: the
/// newest that such a GPU could run, else the oldest. 0 asks for the newest.
std::vector<const Kernel *> kernelsFor(const Report &report,
                                       unsigned architecture);

/// Whether `name` is one of those that `ReportSet::find` knows `kernel` by.
bool isNameOf(std::string_view name, const Kernel &kernel);

/// Equal for Clang's and nvcc's names of one kernel, which differ in how they
/// mark internal linkage.
std::string signatureKey(std::string name);

/// Drops what -fgpu-rdc appends to the name of a static kernel.
std::string_view withoutInternalSuffix(std::string_view mangledName);

/// How many trailing components two paths have in common.
unsigned sharedPathTail(std::string_view a, std::string_view b);

} // namespace gpufeat
