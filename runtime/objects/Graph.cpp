#include "runtime/objects/Graph.h"

#include <set>
#include <unordered_map>

namespace gpufeat::standin {
namespace {

std::uint64_t lastNodeId;

Work copyOf(const Work &work) {
  const auto *child = std::get_if<ChildWork>(&work);
  return child ? ChildWork{child->graph->clone()} : work;
}

/// By node: the places in `graph.nodes` of its dependencies, ascending.
std::vector<std::vector<std::size_t>> shapeOf(const Graph &graph) {
  std::unordered_map<const Node *, std::size_t> places;
  for (const auto &node : graph.nodes)
    places.emplace(node.get(), places.size());
  std::vector<std::vector<std::size_t>> shape;
  for (const auto &node : graph.nodes) {
    std::vector<std::size_t> &before = shape.emplace_back();
    for (const Node *dependency : node->dependencies)
      before.push_back(places.at(dependency));
    std::ranges::sort(before);
  }
  return shape;
}

} // namespace

Node::Node(Graph &graph, Work work, std::vector<Node *> dependencies)
    : graph(graph), work(std::move(work)),
      dependencies(std::move(dependencies)), id(++lastNodeId) {}

cudaGraphNodeType Node::type() const {
  if (std::holds_alternative<AllocationWork>(work))
    return cudaGraphNodeTypeMemAlloc;
  return std::holds_alternative<FreeWork>(work)
             ? cudaGraphNodeTypeMemFree
             : static_cast<cudaGraphNodeType>(work.index());
}

std::vector<Node *> Graph::nodesOf(const cudaGraphNode_t *handles,
                                   std::size_t count) const {
  require(handles || count == 0);
  std::vector<Node *> found;
  for (cudaGraphNode_t handle : std::span(handles, count)) {
    found.push_back(&Node::of(handle));
    require(&found.back()->graph == this);
  }
  return found;
}

Node &Graph::add(Work work, std::vector<Node *> dependencies) {
  return *nodes.emplace_back(
      std::make_unique<Node>(*this, std::move(work), std::move(dependencies)));
}

void Graph::remove(Node &node) {
  for (const auto &other : nodes)
    std::erase(other->dependencies, &node);
  std::erase_if(nodes, [&](const auto &each) { return each.get() == &node; });
}

std::shared_ptr<Graph> Graph::clone() const {
  auto copy = std::make_shared<Graph>();
  for (const auto &node : nodes)
    copy->add(copyOf(node->work), {}).original = node->id;
  const auto shape = shapeOf(*this);
  for (std::size_t index = 0; index < nodes.size(); ++index)
    for (const std::size_t before : shape[index])
      copy->nodes[index]->dependencies.push_back(copy->nodes[before].get());
  return copy;
}

Node *Graph::findCopyOf(const Node &original) const {
  for (const auto &node : nodes) {
    if (node->original == original.id)
      return node.get();
    if (const auto *child = std::get_if<ChildWork>(&node->work))
      if (Node *inside = child->graph->findCopyOf(original))
        return inside;
  }
  return nullptr;
}

std::vector<Node *> Graph::inOrder() const {
  const auto shape = shapeOf(*this);
  std::vector<std::vector<std::size_t>> dependents(nodes.size());
  std::vector<std::size_t> waitingFor;
  std::set<std::size_t> ready;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (const std::size_t before : shape[index])
      dependents[before].push_back(index);
    if (waitingFor.emplace_back(shape[index].size()) == 0)
      ready.insert(index);
  }
  std::vector<Node *> order;
  while (!ready.empty()) {
    const std::size_t next = ready.extract(ready.begin()).value();
    order.push_back(nodes[next].get());
    for (const std::size_t after : dependents[next])
      if (--waitingFor[after] == 0)
        ready.insert(after);
  }
  require(order.size() == nodes.size());
  return order;
}

cudaGraphExecUpdateResultInfo Graph::update(const Graph &from) {
  if (shapeOf(*this) != shapeOf(from))
    return {cudaGraphExecUpdateErrorTopologyChanged};
  for (std::size_t index = 0; index < nodes.size(); ++index)
    if (nodes[index]->type() != from.nodes[index]->type())
      return {cudaGraphExecUpdateErrorNodeTypeChanged,
              from.nodes[index]->handle()};
  for (std::size_t index = 0; index < nodes.size(); ++index)
    nodes[index]->work = copyOf(from.nodes[index]->work);
  return {cudaGraphExecUpdateSuccess};
}

} // namespace gpufeat::standin
