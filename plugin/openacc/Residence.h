// Plays a run's directives against a table of what is on the GPU, which tells
// the allocations and the copies.
#pragma once

#include "plugin/openacc/Tracer.h"

namespace gpufeat::openacc {

/// For a directive's item: where another function has put it on the GPU before
/// every call in this file, or nothing where it has not.
using HeldItems = std::map<std::pair<const Directive *, std::string>,
                           std::optional<SourceLocation>>;

struct Movement {
  enum class Kind : std::uint8_t { Upload, Download, Allocation, Peak };

  Kind kind;
  const sites::Record *at;
  Term bytes, pieces = sites::kNoTerm, smallest = sites::kNoTerm;
};

struct Residence {
  std::vector<Movement> movements;
  /// The least allocation that lives at each launch.
  llvm::DenseMap<const sites::Record *, Term> smallestAt;
  llvm::DenseMap<Term, Term> bytesOfBuffer;
  HeldItems held;
  std::vector<Assumption> assumptions;
  std::string obstacle; ///< Why the function cannot choose its side alone.
};

/// The bytes of a buffer that the records from `first` to `last` touch in the
/// loops that `first` is not in, or `kNoTerm`; and whether they write to it.
using Extent = llvm::function_ref<std::pair<Term, bool>(
    Term buffer, std::size_t first, std::size_t last)>;

Residence findResidence(Tracer &tracer,
                        llvm::ArrayRef<const sites::Record *> records,
                        const Directives &directives, const HeldItems &held,
                        Extent extent);

} // namespace gpufeat::openacc
