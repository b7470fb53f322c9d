// Sorts a run's records into loops and blocks, as a compiler would leave them:
// equal values once, and what a loop does not change in front of it.
#include "plugin/openacc/Summary.h"

#include "models/launches/openacc/Sizes.h"
#include "plugin/host/Induction.h"
#include "plugin/host/SiteCollector.h"
#include "plugin/openacc/Footprint.h"

#include <llvm/ADT/SetOperations.h>

#include <fmt/format.h>

#include <set>

namespace gpufeat::openacc {
namespace {

using sites::kNoTerm;
using sites::Record;

/// What the kernels' evaluator takes a row of unknown length for.
constexpr Bits kGuessedTrips = 16;

class Summariser {
public:
  Summariser(const MarkedUnit &unit, Tracer &tracer,
             const clang::FunctionDecl &root)
      : unit(unit), tracer(tracer), terms(tracer.in.terms), root(root),
        records(tracer.liveRecords()), collector(tracer.in) {
    function.name = sites::readableName(root);
    function.location = tracer.in.locate(root.getLocation());
    function.direct = unit.code.functions.find(&root)->second.holdsDirective;
    function.loops.emplace_back();
    out(terms.constant(0));
  }

  offload::Function run(const HeldItems &held) {
    Residence residence = findResidence(
        tracer, records, unit.directives, held,
        [&](Term buffer, std::size_t first, std::size_t last) {
          return extentOf(tracer, buffer,
                          llvm::ArrayRef(records).slice(first, last - first),
                          records[first]->path.loops.size());
        });
    function.assumptions = std::move(residence.assumptions);
    function.obstacle = std::move(residence.obstacle);
    for (const Record *record : records)
      add(*record, residence);
    for (const Movement &movement : residence.movements)
      add(movement);
    finishLoops();
    for (LaunchSite &site : collector.takeLaunches()) {
      const auto [region, mapping] = siteSlots.at(site.kernel);
      function.regions[region].sites[mapping] = std::move(site);
    }
    offload::findSizes(function);
    finishPragmas();
    return std::move(function);
  }

private:
  struct LoopState {
    HostLoop last; ///< Its last record has its exact length.
    unsigned dataBirth = 0;
  };

  Term out(Term term) {
    return terms.copyOut(term, function.expressions, copied);
  }

  void assume(const SourceLocation &location, std::string text,
              std::string hint = "") {
    if (assumed.emplace(location, text).second)
      function.assumptions.push_back(
          {location, std::move(text), std::move(hint)});
  }

  unsigned loopOf(const Record &record, std::size_t depth) {
    const unsigned regionBirth = tracer.eventOf(record).regionBirth;
    unsigned parent = 0;
    for (const HostLoop &loop :
         llvm::ArrayRef(record.path.loops).take_front(depth)) {
      const auto [entry, added] =
          loopIndices.try_emplace(loop.counter, function.loops.size());
      if (added)
        function.loops.push_back({.parent = parent,
                                  .counter = out(loop.counter),
                                  .location = loop.location});
      parent = entry->second;
      loopStates[parent] = {
          loop, birthOf(terms, loop) > regionBirth ? regionBirth : 0};
    }
    return parent;
  }

  void finishLoops() {
    for (const auto &[index, state] : loopStates) {
      offload::Loop &loop = function.loops[index];
      Term trips = state.last.trips;
      if (state.dataBirth && terms[trips].birth >= state.dataBirth) {
        const std::string name = offload::tripsName(loop.location.line);
        trips = terms.named(name, terms.constant(kGuessedTrips), 0, 0);
        assume(loop.location,
               fmt::format("data decides how often this loop runs: taken as {}",
                           kGuessedTrips),
               fmt::format("--set {}=VALUE", name));
      }
      loop.trips = out(trips);
      loop.parallel =
          state.dataBirth && parallelLines.contains(loop.location.line);
    }
  }

  /// `depth` is how many of the record's loops it stays in.
  unsigned blockOf(const Record &record, std::size_t depth) {
    const unsigned regionBirth = tracer.eventOf(record).regionBirth;
    const std::vector<HostLoop> &loops = record.path.loops;
    offload::Block block{.loop = loopOf(record, depth),
                         .offloaded = regionBirth != 0};
    std::vector<Term> key{block.loop, block.offloaded};
    for (const sites::Condition &condition : record.guard) {
      llvm::SmallVector<Term> parts;
      sites::splitConjunction(terms, condition.term, parts);
      for (const Term part : parts) {
        const sites::Node &node = terms[part];
        const SourceLocation location = tracer.in.locate(condition.location);
        const bool even = regionBirth && node.birth >= regionBirth;
        if (node.operation == Operation::Unknown)
          assume(location, "data does not end this loop early");
        else if (!even && !loops.empty() &&
                 node.birth > birthOf(terms, loops[0]))
          assume(location, "data decides this branch: both sides are counted");
        else if (depth == loops.size() ||
                 (node.newestVariable < loops[depth].counter &&
                  node.birth < birthOf(terms, loops[depth]))) {
          key.push_back(part);
          block.branches.push_back({even ? 0 : out(part), even, location});
        }
      }
    }
    const auto [entry, added] =
        blockIndices.emplace(key, function.blocks.size());
    if (added)
      function.blocks.push_back(std::move(block));
    return entry->second;
  }
  unsigned blockOf(const Record &record) {
    return blockOf(record, record.path.loops.size());
  }

  void widen(unsigned block, Term value) {
    unsigned &width = function.blocks[block].width;
    width = std::max(width, byteSize(terms[value].type));
  }

  void addCompute(const Record &record, const Event &event) {
    const sites::Node &node = terms[event.value];
    std::size_t depth = record.path.loops.size();
    while (depth > 0 &&
           node.newestVariable < record.path.loops[depth - 1].counter &&
           node.birth < birthOf(terms, record.path.loops[depth - 1]))
      --depth;
    const unsigned block = blockOf(record, depth);
    if (!computed.emplace(block, event.value).second)
      return;
    function.blocks[block].operations.add(event.operations);
    if (isReal(node.type))
      widen(block, event.value);
  }

  void addAccess(const Record &record, const Event &event,
                 const Residence &residence) {
    if (record.path.loops.empty())
      return;
    const unsigned bytes = byteSize(terms[event.value].type);
    const Position position = positionOf(terms, record, bytes);
    const auto [array, isNew] = arrayIndices.emplace(
        std::pair(event.buffer, record.values.size()), function.arrays.size());
    if (isNew) {
      const Term mapped = residence.bytesOfBuffer.lookup(event.buffer);
      function.arrays.push_back(
          {tracer.in.memory.info(event.buffer).name, mapped ? out(mapped) : 0});
    }
    offload::Access access{
        blockOf(record), array->second, out(position.offset),
        bytes,           event.writes,  loopOf(record, position.scatterDepth)};
    const auto [entry, added] = accessIndices.emplace(
        std::tuple(access.block, access.array, access.offset, access.writes,
                   access.scatter ? record.values[0] : kNoTerm),
        function.accesses.size());
    auto &loads = loadsIn[{function.blocks[access.block].loop, access.array}];
    if (!event.writes)
      loads.emplace_back(event.value, entry->second);
    if (added)
      function.accesses.push_back(access);
    for (const auto &[value, load] : loads)
      if (event.writes && terms[value].operation == Operation::Unknown)
        if (const auto chain = chainBetween(terms, value, event.value))
          function.accesses[entry->second].feeds.push_back({load, *chain});
    if (terms[event.value].type != Scalar::Pointer)
      widen(access.block, event.value);
  }

  /// A wait in each turn of a launch's own loop leaves nothing to overlap.
  bool isWaitedFor(const Record &launch) const {
    return !launch.path.loops.empty() &&
           llvm::any_of(records, [&](const Record *other) {
             return tracer.eventOf(*other).kind == Event::Kind::Wait &&
                    !other->path.loops.empty() &&
                    other->path.loops.back().counter ==
                        launch.path.loops.back().counter &&
                    other->guard.size() <= launch.guard.size();
           });
  }

  void addLaunch(const Record &record, const Event &event,
                 const Residence &residence) {
    const auto [region, added] =
        regionIndices.try_emplace(event.region, function.regions.size());
    if (added)
      function.regions.push_back(
          {.scalars = static_cast<unsigned>(llvm::count_if(
               event.region->inputs,
               [&](const Input &input) {
                 return !input.isPointer &&
                        !llvm::is_contained(event.region->results,
                                            input.variable);
               })),
           .async = event.directive->async && !isWaitedFor(record)});
    const Kernel &kernel = event.region->kernels[event.mapping];
    collector.add(blankSite(kernel), &record);
    siteSlots[kernel.mangledName] = {region->second, event.mapping};
    if (event.mapping == 0)
      function.visits.push_back({region->second, blockOf(record),
                                 out(residence.smallestAt.lookup(&record))});
    // Only `kernels` starts a kernel for each of its nests.
    function.visits.back().launches[event.mapping] = out(
        event.directive->kind == Directive::Kind::Kernels ? record.values[0]
                                                          : terms.constant(1));
    function.visits.back().reducers[event.mapping] = out(record.values[1]);
    function.visits.back().gangs[event.mapping] = out(record.values[2]);
    // Threads of a host share what NVHPC gives to gangs.
    if (offload::Mapping(event.mapping) == offload::Mapping::Nvhpc)
      for (const GangNest &nest : event.region->schedules[event.mapping].nests)
        parallelLines.insert(nest.line);
  }

  void add(const Record &record, const Residence &residence) {
    const Event &event = tracer.eventOf(record);
    if (event.kind == Event::Kind::Compute) {
      addCompute(record, event);
    } else if (event.kind == Event::Kind::Access) {
      addAccess(record, event, residence);
    } else if (event.kind == Event::Kind::Launch) {
      addLaunch(record, event, residence);
    } else if (event.kind == Event::Kind::Begin) {
      addPragma(event);
    } else if (event.kind == Event::Kind::Carry) {
      offload::Loop &loop =
          function.loops[loopOf(record, record.path.loops.size())];
      loop.recurrent |= event.recurrent;
      if (std::pair(event.operations.flops(), event.operations.count()) >
          std::pair(loop.chain.flops(), loop.chain.count()))
        loop.chain = event.operations;
    }
  }

  void add(const Movement &movement) {
    using enum Movement::Kind;
    const unsigned block = blockOf(*movement.at);
    const Term bytes = out(movement.bytes);
    if (movement.kind == Allocation)
      function.allocations.push_back({block, bytes, out(movement.smallest)});
    else if (movement.kind == Peak)
      function.peaks.push_back({block, bytes});
    else
      function.copies.push_back(
          {block, movement.kind == Upload, bytes, out(movement.pieces)});
  }

  void object(std::string obstacle) {
    if (function.obstacle.empty())
      function.obstacle = std::move(obstacle);
  }

  void addPragma(const Event &event) {
    const offload::Pragma &source = event.directive->source;
    if (!source.location.line)
      return object("it moves data with runtime routines, which take no if");
    if (event.directive->lastsToEndOfBlock)
      object(fmt::format("the declare on line {} takes no if",
                         source.location.line));
    if (source.text.empty())
      object(fmt::format("a macro makes the directive on line {}",
                         source.location.line));
    if (const auto found = unit.rejected.find(source.location);
        found != unit.rejected.end()) {
      assume(source.location,
             "the clauses here are left out: " + found->second);
      object(fmt::format("the directive on line {} could not be read",
                         source.location.line));
    }
    if (const clang::FunctionDecl *holder = event.function;
        holder != &root &&
        (holder->isExternallyVisible() ||
         !llvm::set_is_subset(unit.code.functions.find(holder)->second.callers,
                              tracer.in.entered)))
      object(fmt::format("other code can call {} too",
                         sites::readableName(*holder)));
    const auto [entry, added] = pragmas.emplace(source.location, source);
    if (added)
      entry->second.spellings = event.spellings;
    std::erase_if(entry->second.spellings, [&](const auto &spelling) {
      const auto now = event.spellings.find(spelling.first);
      return now == event.spellings.end() || now->second != spelling.second;
    });
  }

  void finishPragmas() {
    for (auto &[location, pragma] : pragmas) {
      std::erase_if(pragma.spellings, [&](const auto &spelling) {
        return std::ranges::count(function.sizes, spelling.first,
                                  &offload::Size::name) == 0;
      });
      function.pragmas.push_back(std::move(pragma));
    }
  }

  const MarkedUnit &unit;
  Tracer &tracer;
  sites::Terms &terms;
  const clang::FunctionDecl &root;
  std::vector<const Record *> records;
  sites::SiteCollector collector;
  offload::Function function;

  sites::Substitution copied;
  std::set<std::pair<SourceLocation, std::string>> assumed;
  llvm::DenseMap<Term, unsigned> loopIndices;
  std::map<unsigned, LoopState> loopStates;
  std::set<unsigned> parallelLines;
  std::map<std::vector<Term>, unsigned> blockIndices;
  std::set<std::pair<unsigned, Term>> computed;
  std::map<std::pair<Term, std::size_t>, unsigned> arrayIndices;
  std::map<std::tuple<unsigned, unsigned, Term, bool, Term>, unsigned>
      accessIndices;
  /// By loop and array: the value that each load gave.
  std::map<std::pair<unsigned, unsigned>,
           std::vector<std::pair<Term, unsigned>>>
      loadsIn;
  llvm::DenseMap<const RegionKernels *, unsigned> regionIndices;
  std::map<std::string, std::pair<unsigned, std::size_t>> siteSlots;
  std::map<SourceLocation, offload::Pragma> pragmas;
};

} // namespace

LaunchSite blankSite(const Kernel &kernel) {
  return {kernel.mangledName, kernel.name, kernel.location};
}

std::optional<offload::Function> summarise(const MarkedUnit &unit,
                                           const Regions &regions,
                                           const clang::FunctionDecl &function,
                                           const HeldItems &held) {
  Tracer tracer(unit, regions, /*wholeFile=*/false);
  if (!tracer.in.run(function))
    return offload::Function{
        .name = sites::readableName(function),
        .location = tracer.in.locate(function.getLocation()),
        .direct = unit.code.functions.find(&function)->second.holdsDirective,
        .expressions = {{Operation::Constant}},
        .loops = {{}},
        .obstacle = "it is too long to follow"};
  offload::Function summary = Summariser(unit, tracer, function).run(held);
  if (summary.regions.empty())
    return std::nullopt;
  return summary;
}

} // namespace gpufeat::openacc
