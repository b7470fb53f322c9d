// OpenACC functions as JSON. Reading checks every index, since a report is
// data.
#include "models/formats/report/OpenAcc.h"

#include "models/base/Error.h"

#include <nlohmann/json.hpp>

namespace gpufeat {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceLocation, file, line, column)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Assumption, location, text, hint)

namespace offload {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Operations, adds, multiplies, divisions,
                                   roots, integers, quotients, calls, library)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Loop, parent, counter, trips, location,
                                   parallel, recurrent, chain)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Branch, condition, even, location)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Block, loop, branches, offloaded, operations,
                                   width)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Feed, load, chain)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Access, block, array, offset, bytes, writes,
                                   scatter, feeds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Array, name, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Copy, block, upload, bytes, pieces)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Allocation, block, bytes, smallest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Region, sites, scalars, async)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Visit, region, block, smallest, launches,
                                   gangs, reducers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Size, name, spatial, largest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pragma, location, text, begin, end,
                                   spellings)

namespace {

/// The plugin gives up on a function long before it has this many of a kind.
constexpr std::size_t kMaxItems = 100'000;
constexpr unsigned kMaxLoopDepth = 64, kMaxAccessBytes = 64, kMaxSizes = 256;
constexpr double kMaxOperations = 1e9;

template <class AnyFunction>
void forEachField(AnyFunction &function, const auto &visit) {
  visit("name", function.name);
  visit("location", function.location);
  visit("direct", function.direct);
  visit("sizes", function.sizes);
  visit("defaults", function.defaults);
  visit("loops", function.loops);
  visit("blocks", function.blocks);
  visit("arrays", function.arrays);
  visit("accesses", function.accesses);
  visit("copies", function.copies);
  visit("allocations", function.allocations);
  visit("peaks", function.peaks);
  visit("regions", function.regions);
  visit("visits", function.visits);
  visit("assumptions", function.assumptions);
  visit("pragmas", function.pragmas);
  visit("obstacle", function.obstacle);
}

class Verifier {
public:
  explicit Verifier(const Function &function) : function(function) {}

  void run() const {
    require(!function.expressions.empty() && !function.loops.empty() &&
                function.sizes.size() <= kMaxSizes,
            "outline");
    for (const Size &size : function.sizes)
      require(size.largest >= 1 && size.largest <= 0x1p53, "size");
    checkLoops();
    checkWork();
    checkDevice();
    for (const Pragma &pragma : function.pragmas)
      require(pragma.begin <= pragma.end && pragma.end <= pragma.text.size(),
              "directive");
  }

private:
  void require(bool holds, std::string_view part) const {
    if (!holds)
      throw Error("the OpenACC function {} has a damaged {}", function.name,
                  part);
  }
  void check(std::initializer_list<Term> terms, std::string_view part) const {
    for (const Term term : terms)
      require(term < function.expressions.size(), part);
  }
  void check(const Operations &operations) const {
    const auto [a, b, c, d, e, f, g, h] = operations;
    for (const double count : {a, b, c, d, e, f, g, h})
      require(count >= 0 && count <= kMaxOperations, "count of operations");
  }
  bool isBlock(unsigned index) const { return index < function.blocks.size(); }

  void checkLoops() const {
    std::vector<unsigned> depths;
    for (const Loop &loop : function.loops) {
      check({loop.counter, loop.trips}, "loop");
      check(loop.chain);
      require(depths.empty()
                  ? loop.parent == 0
                  : loop.parent < depths.size() &&
                        depths[loop.parent] < kMaxLoopDepth &&
                        function.expressions[loop.counter].operation ==
                            Operation::Varying,
              "loop");
      depths.push_back(depths.empty() ? 0 : depths[loop.parent] + 1);
    }
  }

  void checkWork() const {
    for (const Block &block : function.blocks) {
      require(block.loop < function.loops.size(), "block");
      check(block.operations);
      for (const Branch &branch : block.branches)
        check({branch.condition}, "branch");
    }
    for (const Array &array : function.arrays)
      check({array.bytes}, "array");
    for (const Access &access : function.accesses) {
      check({access.offset}, "access");
      require(isBlock(access.block) && access.array < function.arrays.size() &&
                  access.bytes >= 1 && access.bytes <= kMaxAccessBytes &&
                  access.scatter < function.loops.size(),
              "access");
      for (const Feed &feed : access.feeds) {
        require(feed.load < function.accesses.size(), "access");
        check(feed.chain);
      }
    }
  }

  void checkDevice() const {
    for (const Copy &copy : function.copies) {
      check({copy.bytes, copy.pieces}, "copy");
      require(isBlock(copy.block), "copy");
    }
    for (const auto *list : {&function.allocations, &function.peaks})
      for (const Allocation &allocation : *list) {
        check({allocation.bytes, allocation.smallest}, "allocation");
        require(isBlock(allocation.block), "allocation");
      }
    for (const Visit &visit : function.visits) {
      check({visit.smallest, visit.launches[0], visit.launches[1],
             visit.gangs[0], visit.gangs[1], visit.reducers[0],
             visit.reducers[1]},
            "region");
      require(isBlock(visit.block) && visit.region < function.regions.size(),
              "region");
    }
  }

  const Function &function;
};

} // namespace

Mapping mappingNamed(std::string_view name) {
  const auto *found = std::ranges::find(kMappingNames, name);
  if (found == kMappingNames.end())
    throw Error("'{:.40}' is no OpenACC mapping: there are gcc and nvhpc",
                name);
  return static_cast<Mapping>(found - kMappingNames.begin());
}

void to_json(nlohmann::json &json, const Function &function) {
  json["expressions"] = expressionsToJson(function.expressions);
  forEachField(function,
               [&](const char *key, const auto &field) { json[key] = field; });
}

void from_json(const nlohmann::json &json, Function &function) {
  function.expressions = expressionsFromJson(json.at("expressions"));
  forEachField(function, [&](const char *key, auto &field) {
    if (json.at(key).size() > kMaxItems)
      throw Error("an OpenACC function has more than {} {}", kMaxItems, key);
    json.at(key).get_to(field);
  });
  Verifier(function).run();
}

} // namespace offload
} // namespace gpufeat
