// What a report knows of a function with OpenACC directives: its loops, its
// arithmetic, its accesses, its copies and its launches, all over its sizes.
#pragma once

#include "models/formats/launch/Assumption.h"
#include "models/formats/program/Kernel.h"
#include "models/formats/report/HostOperations.h"
#include "models/formats/report/LaunchSite.h"

#include <map>

namespace gpufeat::offload {

/// Whose rules spread loops over gangs, workers and lanes.
enum class Mapping : std::uint8_t { Gcc, Nvhpc };
constexpr std::array<std::string_view, 2> kMappingNames{"gcc", "nvhpc"};
template <class Item> using PerMapping = std::array<Item, kMappingNames.size()>;

/// The first loop stands for the function itself, and runs once.
struct Loop {
  unsigned parent = 0;
  Term counter = 0, trips = 0;
  SourceLocation location;
  bool parallel = false;  ///< Threads of a host may share it.
  bool recurrent = false; ///< It hands on more than sums and counters.
  Operations chain{};     ///< From one iteration's variables to the next's.
};

struct Branch {
  Term condition = 0;
  bool even = false; ///< Data decides it, so it is taken half of the time.
  SourceLocation location;
};

/// The code of one loop that runs under the same conditions.
struct Block {
  unsigned loop = 0;
  std::vector<Branch> branches;
  bool offloaded = false;
  Operations operations{};
  unsigned width = 0; ///< The bytes of its widest number.
};

/// A load that a stored value is computed from.
struct Feed {
  unsigned load = 0;
  Operations chain{};
};

struct Access {
  unsigned block = 0, array = 0;
  Term offset = 0;
  unsigned bytes = 0;
  bool writes = false;
  unsigned scatter = 0; ///< The innermost loop in which data moves it, or 0.
  std::vector<Feed> feeds;
};

struct Array {
  std::string name;
  Term bytes = 0; ///< 0 where no clause says.
};

struct Copy {
  unsigned block = 0;
  bool upload = false;
  Term bytes = 0, pieces = 0;
};

/// `smallest` is the least of the allocations that already live, or 0.
struct Allocation {
  unsigned block = 0;
  Term bytes = 0, smallest = 0;
};

struct Region {
  PerMapping<LaunchSite> sites;
  unsigned scalars = 0; ///< Those that each launch is sent.
  bool async = false;
};

/// One way in which a region is reached.
struct Visit {
  unsigned region = 0, block = 0;
  Term smallest = 0;
  PerMapping<Term> launches{};
  PerMapping<Term> gangs{};    ///< The sites leave out those that have no work.
  PerMapping<Term> reducers{}; ///< The gangs that add to a reduction.
};

/// A value of the source that the work depends on.
struct Size {
  std::string name;
  bool spatial = false; ///< Arrays grow with it, as they do not with steps.
  double largest = 0;   ///< That its type holds.
};

/// A directive that takes an `if` clause, as the source has it.
struct Pragma {
  SourceLocation location;
  std::string text;
  unsigned begin = 0, end = 0; ///< Of the condition in `text`, if it has one.
  std::map<std::string, std::string> spellings; ///< Of the sizes, just there.
};

struct Function {
  std::string name;
  SourceLocation location;
  bool direct = false;     ///< It has directives, and does not only call them.
  Expressions expressions; ///< The first is the constant 0.
  std::vector<Size> sizes;
  std::map<std::string, double> defaults; ///< What the file itself passes.
  std::vector<Loop> loops;                ///< Each after its parent.
  std::vector<Block> blocks;
  std::vector<Array> arrays;
  std::vector<Access> accesses; ///< In program order.
  std::vector<Copy> copies;
  std::vector<Allocation> allocations;
  std::vector<Allocation> peaks; ///< All that lives on the GPU at some point.
  std::vector<Region> regions;
  std::vector<Visit> visits;
  std::vector<Assumption> assumptions;
  std::vector<Pragma> pragmas;
  std::string obstacle; ///< Why `if` clauses could not switch its side.
};

} // namespace gpufeat::offload
