// The loops of a graph are its strongly connected components; the loops inside
// one are the components that are left when the edges back to its header are
// taken away. So ordering the components topologically, level by level, gives
// the order of the blocks.
//
// A component with several entries (irreducible flow, from `goto` or from the
// optimiser's jump threading) gets a new header. Each edge to an entry sets a
// register to that entry's number and goes to the header, which dispatches on
// it.
#include "models/code/ptx/Structure.h"

#include <algorithm>
#include <numeric>

namespace gpufeat::ptx {
namespace {

using Blocks = std::vector<BlockId>;

class Structurer {
public:
  explicit Structurer(Graph &graph) : graph(graph), blocks(graph.blocks) {}

  Structure run() {
    skipEmptyBlocks();
    Blocks reached = reachableBlocks();
    mergeChains(reached);
    std::erase_if(reached, [&](BlockId id) { return merged[id]; });
    facts.resize(blocks.size());
    for (const BlockId id : reached) {
      const Statement *first = blocks[id].statements.empty()
                                   ? blocks[id].end
                                   : blocks[id].statements[0];
      facts[id].position = first ? first->line : 0;
      for (const BlockId next : blocks[id].successors)
        facts[next].predecessors.push_back(id);
    }
    arrange(reached, kNone, 0);
    return renumber();
  }

private:
  struct Facts {
    Blocks predecessors;
    std::uint32_t position = 0; ///< In the text, which decides ties.
    std::uint32_t mark = 0;     ///< Equal for the blocks of the set at hand.
    std::uint32_t level =
        kNone; ///< The innermost loop that it is known to be in.
    std::uint32_t loop = kNone;
  };

  bool onlyJumps(BlockId id) const {
    return blocks[id].statements.empty() && blocks[id].successors.size() == 1 &&
           !blocks[id].forbidsUnrolling;
  }

  void skipEmptyBlocks() {
    constexpr unsigned kLongestChain = 16;
    for (Block &block : blocks) {
      for (BlockId &next : block.successors)
        for (unsigned chain = 0; chain < kLongestChain && onlyJumps(next);
             ++chain)
          next = blocks[next].successors[0];
      if (block.successors.size() == 2 &&
          block.successors[0] == block.successors[1]) {
        block.successors.pop_back();
        block.test = kNone;
      }
    }
  }

  Blocks reachableBlocks() const {
    Blocks reached{0};
    std::vector<bool> seen(blocks.size());
    for (std::size_t at = 0; at < reached.size(); ++at)
      for (const BlockId next : blocks[reached[at]].successors)
        if (!seen[next]) {
          seen[next] = true;
          reached.push_back(next);
        }
    return reached;
  }

  void mergeChains(const Blocks &reached) {
    std::vector<unsigned> entries(blocks.size());
    for (const BlockId id : reached)
      for (const BlockId next : blocks[id].successors)
        ++entries[next];
    merged.resize(blocks.size());
    for (const BlockId id : reached)
      while (!merged[id] && blocks[id].successors.size() == 1) {
        Block &block = blocks[id];
        const BlockId next = block.successors[0];
        if (entries[next] != 1 || block.isGuarded || blocks[next].isGuarded)
          break;
        Block whole = std::move(blocks[next]);
        block.statements.insert(block.statements.end(),
                                whole.statements.begin(),
                                whole.statements.end());
        whole.statements = std::move(block.statements);
        whole.forbidsUnrolling |= block.forbidsUnrolling;
        whole.end = whole.end ? whole.end : block.end;
        block = std::move(whole);
        merged[next] = true;
      }
  }

  BlockId addBlock(Block block, BlockId beside) {
    const BlockId id = blocks.size();
    block.end = block.end ? block.end : blocks[beside].end;
    facts.push_back({.position = facts[beside].position});
    for (const BlockId next : block.successors)
      facts[next].predecessors.push_back(id);
    blocks.push_back(std::move(block));
    return id;
  }

  /// Makes the edges from `sources` to `target` go to `other` instead.
  void redirect(const Blocks &sources, BlockId target, BlockId other) {
    for (const BlockId from : sources) {
      std::ranges::replace(blocks[from].successors, target, other);
      std::erase(facts[target].predecessors, from);
      facts[other].predecessors.push_back(from);
    }
  }

  BlockId interpose(const Blocks &sources, BlockId target) {
    const BlockId between = addBlock({.successors = {target}}, sources.back());
    redirect(sources, target, between);
    return between;
  }

  std::uint32_t markAll(const Blocks &set) {
    for (const BlockId id : set)
      facts[id].mark = marks + 1;
    return ++marks;
  }

  Blocks predecessorsOf(BlockId id, std::uint32_t mark, bool marked) const {
    Blocks found = facts[id].predecessors;
    std::erase_if(found, [&](BlockId from) {
      return (facts[from].mark == mark) != marked;
    });
    return found;
  }

  /// The components of `set` without the edges to `header`, by Kosaraju's two
  /// searches. They come in topological order, and else in that of the text.
  std::vector<Blocks> componentsOf(const Blocks &set, BlockId header) {
    const std::uint32_t unseen = markAll(set), seen = ++marks, placed = ++marks;
    Blocks finished;
    const BlockId start = header == kNone ? 0 : header;
    std::vector<std::pair<BlockId, unsigned>> path{{start, 0}};
    facts[start].mark = seen;
    while (!path.empty()) {
      const auto [id, tried] = path.back();
      const Blocks &sides = blocks[id].successors;
      if (tried == sides.size()) {
        finished.push_back(id);
        path.pop_back();
        continue;
      }
      ++path.back().second;
      // What is searched first comes last.
      const bool swapped = sides.size() == 2 &&
                           facts[sides[0]].position < facts[sides[1]].position;
      if (const BlockId next = sides[swapped ? 1 - tried : tried];
          facts[next].mark == unseen) {
        facts[next].mark = seen;
        path.emplace_back(next, 0);
      }
    }
    std::vector<Blocks> components;
    for (auto root = finished.rbegin(); root != finished.rend(); ++root) {
      if (facts[*root].mark != seen)
        continue;
      Blocks &component = components.emplace_back(Blocks{*root});
      facts[*root].mark = placed;
      for (std::size_t at = 0; at < component.size() && *root != header; ++at)
        for (const BlockId from : facts[component[at]].predecessors)
          if (facts[from].mark == seen) {
            facts[from].mark = placed;
            component.push_back(from);
          }
    }
    return components;
  }

  /// Gives the one block through which `loop` is entered, and adds what that
  /// takes to `loop` or to the order.
  BlockId makeHeader(Blocks &loop, std::uint32_t around) {
    const std::uint32_t inside = markAll(loop);
    Blocks entries;
    for (const BlockId id : loop)
      if (!predecessorsOf(id, inside, false).empty())
        entries.push_back(id);
    if (entries.size() == 1)
      return entries[0];
    const RegisterId selector = graph.addRegister(kWord);
    std::vector<Blocks> sources;
    for (const BlockId entry : entries)
      sources.push_back(facts[entry].predecessors);
    BlockId header = entries.back();
    for (std::uint32_t number = entries.size() - 1; number-- > 0;)
      loop.push_back(header = addBlock({.successors = {entries[number], header},
                                        .test = selector,
                                        .equals = number},
                                       entries[0]));
    for (std::uint32_t number = 0; number < entries.size(); ++number)
      for (const BlockId from : sources[number]) {
        const BlockId setter = addBlock(
            {.successors = {header}, .sets = {{selector, number}}}, from);
        redirect({from}, entries[number], setter);
        if (facts[from].mark == inside)
          loop.push_back(setter);
        else
          place(setter, around);
      }
    return header;
  }

  void place(BlockId id, std::uint32_t loop) {
    facts[id].loop = loop;
    order.push_back(id);
  }

  void arrangeLoop(Blocks loop, std::uint32_t around, unsigned depth) {
    if (depth == kMaxLoopDepth)
      throw Error("loops nest deeper than the limit of {}", kMaxLoopDepth);
    const BlockId header = makeHeader(loop, around);
    std::uint32_t inside = markAll(loop);
    if (const Blocks before = predecessorsOf(header, inside, false);
        before.size() > 1 || blocks[before[0]].successors.size() > 1)
      place(interpose(before, header), around);

    const std::uint32_t number = result.loops.size();
    const std::size_t first = order.size();
    result.loops.push_back({header});
    arrange(loop, header, depth + 1, number);
    inside = markAll({order.begin() + first, order.end()});
    if (const Blocks back = predecessorsOf(header, inside, true);
        back != Blocks{order.back()} || facts[order.back()].loop != number) {
      place(interpose(back, header), number);
      facts[order.back()].mark = inside;
    }
    result.loops[number].latch = order.back();

    for (std::size_t at = first, end = order.size(); at < end; ++at)
      for (const BlockId next : Blocks(blocks[order[at]].successors))
        if (facts[next].mark != inside &&
            !predecessorsOf(next, inside, false).empty() &&
            staysAround(next, around))
          place(interpose(predecessorsOf(next, inside, true), next), around);
  }

  /// An edge that leaves the loop around as well gets its block from that loop.
  bool staysAround(BlockId target, std::uint32_t around) const {
    return facts[target].level == around;
  }

  void arrange(const Blocks &set, BlockId header, unsigned depth,
               std::uint32_t loop = kNone) {
    for (const BlockId id : set)
      facts[id].level = loop;
    for (Blocks &component : componentsOf(set, header))
      if (const BlockId id = component[0];
          component.size() == 1 &&
          (id == header || std::ranges::count(blocks[id].successors, id) == 0))
        place(id, loop);
      else
        arrangeLoop(std::move(component), loop, depth);
  }

  Structure renumber() {
    // It has no successor, so it can stand anywhere after its predecessors.
    std::ranges::stable_partition(
        order, [&](BlockId id) { return !blocks[id].isLast; });
    Blocks numbers(blocks.size());
    for (BlockId at = 0; at < order.size(); ++at)
      numbers[order[at]] = at;
    std::vector<Block> ordered;
    result.predecessors.resize(order.size());
    for (const BlockId id : order) {
      for (BlockId &next : blocks[id].successors)
        result.predecessors[next = numbers[next]].push_back(ordered.size());
      ordered.push_back(std::move(blocks[id]));
      result.loopOf.push_back(facts[id].loop);
    }
    blocks = std::move(ordered);
    for (auto &[header, latch] : result.loops) {
      header = numbers[header];
      latch = numbers[latch];
    }
    return std::move(result);
  }

  Graph &graph;
  std::vector<Block> &blocks;
  std::vector<bool> merged;
  std::vector<Facts> facts;
  std::uint32_t marks = 0;
  Blocks order;
  Structure result;
};

} // namespace

Structure structure(Graph &graph) { return Structurer(graph).run(); }

} // namespace gpufeat::ptx
