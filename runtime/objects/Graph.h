// A graph of work. An executable graph is a copy of one.
#pragma once

#include "runtime/objects/Object.h"
#include "runtime/objects/Work.h"

#include <span>

namespace gpufeat::standin {

struct Node : Object<Node, cudaGraphNode_t, cudaErrorInvalidValue> {
  Node(Graph &graph, Work work, std::vector<Node *> dependencies);

  cudaGraphNodeType type() const;
  template <class Kind> Kind &as() { return given(std::get_if<Kind>(&work)); }

  Graph &graph;
  Work work;
  std::vector<Node *> dependencies;
  const std::uint64_t id;
  std::uint64_t original = 0; ///< In a copy, the id of what it was made from.
  bool isEnabled = true;
  /// What cudaGraphKernelNodeGetParams lends to the program.
  std::vector<void *> argumentPointers;
};

struct Graph : Object<Graph, cudaGraph_t, cudaErrorInvalidValue> {
  Graph() = default;

  /// Refuses nodes of another graph.
  std::vector<Node *> nodesOf(const cudaGraphNode_t *handles,
                              std::size_t count) const;
  Node &add(Work work, std::vector<Node *> dependencies);
  void remove(Node &node);

  std::shared_ptr<Graph> clone() const;
  /// The copy of `original`, here or in a child graph, or null.
  Node *findCopyOf(const Node &original) const;
  /// Each node after its dependencies. Refuses a cycle.
  std::vector<Node *> inOrder() const;
  /// Takes the work of a graph of the same shape, or says how that differs.
  cudaGraphExecUpdateResultInfo update(const Graph &from);

  std::vector<std::unique_ptr<Node>> nodes; ///< In the order of their making.
  unsigned long long flags = 0;             ///< Of its instantiation.
};

} // namespace gpufeat::standin
