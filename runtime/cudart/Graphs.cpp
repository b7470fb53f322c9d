// Whole graphs: their edges, and making, updating and launching executable
// ones.
#include "runtime/session/Call.h"

namespace gpufeat::standin {
namespace {

template <class Test>
std::vector<Node *> nodesWhere(const Graph &graph, Test test) {
  std::vector<Node *> found;
  for (const auto &node : graph.nodes)
    if (test(*node))
      found.push_back(node.get());
  return found;
}

/// Without `out` it only counts. Otherwise `count` comes in as the room there.
void listNodes(const std::vector<Node *> &nodes, cudaGraphNode_t *out,
               cudaGraphEdgeData *edges, size_t *count) {
  const size_t room = out ? given(count) : 0;
  for (size_t index = 0; index < room; ++index) {
    out[index] = index < nodes.size() ? nodes[index]->handle() : nullptr;
    if (edges)
      edges[index] = {};
  }
  given(count) = out ? std::min(room, nodes.size()) : nodes.size();
}

cudaError_t forEachEdge(cudaGraph_t handle, const cudaGraphNode_t *from,
                        const cudaGraphNode_t *to, size_t count,
                        void (*visit)(Node *, Node *)) {
  return call([&](Session &) {
    const Graph &graph = Graph::of(handle);
    const std::vector<Node *> starts = graph.nodesOf(from, count),
                              ends = graph.nodesOf(to, count);
    for (size_t index = 0; index < count; ++index)
      visit(starts[index], ends[index]);
  });
}

} // namespace

extern "C" {

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned) {
  return call([&](Session &session) {
    given(graph) = session.keep(std::make_shared<Graph>());
  });
}

cudaError_t cudaGraphClone(cudaGraph_t *copy, cudaGraph_t graph) {
  return call([&](Session &session) {
    given(copy) = session.keep(Graph::of(graph).clone());
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call([&](Session &session) {
    session.destroy<Graph>(graph);
    session.buffers.collect();
  });
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t handle) {
  return call([&](Session &session) {
    Node &node = Node::of(handle);
    // Streams and events may still name the nodes of a capture.
    for (const auto &each : session.captures)
      if (const auto capture = each.lock())
        require(capture->graph.get() != &node.graph, cudaErrorIllegalState);
    node.graph.remove(node);
  });
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t *copy,
                                     cudaGraphNode_t node, cudaGraph_t clone) {
  return call([&](Session &) {
    given(copy) = given(Graph::of(clone).findCopyOf(Node::of(node))).handle();
  });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node,
                                 cudaGraphNodeType *type) {
  return call([&](Session &) { given(type) = Node::of(node).type(); });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes,
                              size_t *count) {
  return call([&](Session &) {
    listNodes(nodesWhere(Graph::of(graph), [](const Node &) { return true; }),
              nodes, nullptr, count);
  });
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *nodes,
                                  size_t *count) {
  return call([&](Session &) {
    listNodes(
        nodesWhere(Graph::of(graph),
                   [](const Node &node) { return node.dependencies.empty(); }),
        nodes, nullptr, count);
  });
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node,
                                         cudaGraphNode_t *nodes,
                                         cudaGraphEdgeData *edges,
                                         size_t *count) {
  return call([&](Session &) {
    listNodes(Node::of(node).dependencies, nodes, edges, count);
  });
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t handle,
                                           cudaGraphNode_t *nodes,
                                           cudaGraphEdgeData *edges,
                                           size_t *count) {
  return call([&](Session &) {
    const Node &node = Node::of(handle);
    const auto depends = [&](const Node &other) {
      return std::ranges::count(other.dependencies, &node) > 0;
    };
    listNodes(nodesWhere(node.graph, depends), nodes, edges, count);
  });
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from,
                              cudaGraphNode_t *to, cudaGraphEdgeData *edges,
                              size_t *count) {
  return call([&](Session &) {
    std::vector<Node *> starts, ends;
    for (const auto &node : Graph::of(graph).nodes)
      for (Node *before : node->dependencies) {
        starts.push_back(before);
        ends.push_back(node.get());
      }
    size_t room = given(count);
    listNodes(starts, from, nullptr, &room);
    listNodes(ends, to, edges, count);
  });
}

/// An edge that lets a kernel start early is taken for a full one.
cudaError_t cudaGraphAddDependencies(cudaGraph_t graph,
                                     const cudaGraphNode_t *from,
                                     const cudaGraphNode_t *to,
                                     const cudaGraphEdgeData *, size_t count) {
  return forEachEdge(graph, from, to, count, [](Node *start, Node *end) {
    require(start != end && std::ranges::count(end->dependencies, start) == 0);
    end->dependencies.push_back(start);
  });
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph,
                                        const cudaGraphNode_t *from,
                                        const cudaGraphNode_t *to,
                                        const cudaGraphEdgeData *,
                                        size_t count) {
  return forEachEdge(graph, from, to, count, [](Node *start, Node *end) {
    require(std::erase(end->dependencies, start) != 0);
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
                                 unsigned long long flags) {
  return call([&](Session &session) {
    const std::shared_ptr<Graph> copy = Graph::of(graph).clone();
    copy->inOrder();
    copy->flags = flags;
    given(executable) = reinterpret_cast<cudaGraphExec_t>(session.keep(copy));
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable,
                                          cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t *executable,
                                           cudaGraph_t graph,
                                           cudaGraphInstantiateParams *asked) {
  if (!asked)
    return lastError = cudaErrorInvalidValue;
  const cudaError_t result =
      cudaGraphInstantiate(executable, graph, asked->flags);
  asked->errNode_out = nullptr;
  asked->result_out = result == cudaSuccess ? cudaGraphInstantiateSuccess
                                            : cudaGraphInstantiateError;
  return result;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return cudaGraphDestroy(reinterpret_cast<cudaGraph_t>(executable));
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t executable,
                                  unsigned long long *flags) {
  return call([&](Session &) { given(flags) = Graph::of(executable).flags; });
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t executable,
                                    cudaGraphNode_t node, unsigned isEnabled) {
  return call([&](Session &) {
    given(Graph::of(executable).findCopyOf(Node::of(node))).isEnabled =
        isEnabled != 0;
  });
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t executable,
                                    cudaGraphNode_t node, unsigned *isEnabled) {
  return call([&](Session &) {
    given(isEnabled) =
        given(Graph::of(executable).findCopyOf(Node::of(node))).isEnabled;
  });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo *info) {
  return call([&](Session &) {
    given(info) = Graph::of(executable).update(Graph::of(graph));
    require(info->result == cudaGraphExecUpdateSuccess,
            cudaErrorGraphExecUpdateFailure);
  });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t) {
  return call([&](Session &) { Graph::of(executable); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return call([&](Session &session) {
    session.launchGraph(stream, *session.shareGraph(executable));
  });
}

cudaError_t cudaDeviceGraphMemTrim(int device) {
  return call([&](Session &session) {
    requireDevice(device);
    session.buffers.collect();
  });
}

} // extern "C"

} // namespace gpufeat::standin
