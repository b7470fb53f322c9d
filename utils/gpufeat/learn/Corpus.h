// The programs of the corpus: how each is built, and the times of its cases.
#pragma once

#include "models/base/Sheet.h"
#include "models/formats/recording/Recording.h"
#include "utils/gpufeat/compile/CompileCommand.h"

namespace gpufeat {

struct CorpusProgram {
  std::filesystem::path source;
  Compiler compiler = Compiler::Clang;
  unsigned architecture = 0;

  /// What decides its device code.
  std::vector<std::string> flags() const;
  /// Where a program that has no kernels of its own keeps them, as PTX.
  std::filesystem::path ptxFolder() const;
  /// Throws where it does not compile. `more` are further flags.
  void build(const std::filesystem::path &executable,
             const std::vector<std::string> &more) const;
};

/// Those in `folder` and below it that suit the architecture, by path. One
/// whose name ends like `-sm90a.cu` is for that architecture alone, and one
/// with a `ptxFolder` counts as nvcc's.
std::vector<CorpusProgram> corpusPrograms(const std::filesystem::path &folder,
                                          Compiler compiler,
                                          unsigned architecture);

/// A launch table with a row for each `case`. Its `measured_us` is the median
/// of the launches that repeat the one before, `spread` their range over that,
/// and `cold_us` the median of those that follow an eviction.
Sheet caseTimes(const Recording &recording);

void writeScript(const std::filesystem::path &path, std::string_view text);

} // namespace gpufeat
