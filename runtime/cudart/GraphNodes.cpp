// Each kind of node: adding it, and setting and getting what it does.
#include "runtime/session/Call.h"
#include "runtime/session/Checks.h"

namespace gpufeat::standin {
namespace {

constexpr std::optional<cudaGraphExec_t> kNoExecutable;

using MakeWork = std::function<Work(Session &)>;

cudaError_t addNode(cudaGraphNode_t *node, cudaGraph_t handle,
                    const cudaGraphNode_t *after, size_t count,
                    const MakeWork &make) {
  return call([&](Session &session) {
    Graph &graph = Graph::of(handle);
    require(node != nullptr);
    *node = graph.add(make(session), graph.nodesOf(after, count)).handle();
  });
}

/// Changes a node, or its copy in an executable graph.
cudaError_t setNode(std::optional<cudaGraphExec_t> executable,
                    cudaGraphNode_t handle, const MakeWork &make) {
  return call([&](Session &session) {
    Node &node =
        executable ? given(Graph::of(*executable).findCopyOf(Node::of(handle)))
                   : Node::of(handle);
    Work work = make(session);
    require(work.index() == node.work.index());
    // A kernel's node keeps its attributes.
    if (auto *kernel = std::get_if<KernelWork>(&work)) {
      const Launch &before = node.as<KernelWork>().launch;
      kernel->launch.cluster = before.cluster;
      kernel->launch.cooperative = before.cooperative;
      checkLaunch(session, *kernel->function, kernel->launch);
    }
    node.work = std::move(work);
  });
}

dim3 toDim3(const Dim3 &extent) {
  return {unsigned(extent.x), unsigned(extent.y), unsigned(extent.z)};
}

/// `Asked` is either version of its struct, here and below.
template <class Asked>
KernelWork kernelNode(Session &session, const Asked &asked) {
  return checkKernel(session, asked.func,
                     {asked.gridDim, asked.blockDim, asked.sharedMemBytes},
                     asked.kernelParams, asked.extra);
}

template <class Asked>
AllocationWork allocationNode(Session &session, Asked &asked) {
  AllocationWork work{session.buffers.allocateForGraph(asked.bytesize)};
  asked.dptr = work.buffer->address;
  return work;
}

Work anyNode(Session &session, cudaGraphNodeParams &asked) {
  switch (asked.type) {
  case cudaGraphNodeTypeKernel:
    return kernelNode(session, asked.kernel);
  case cudaGraphNodeTypeMemcpy:
    return checkCopy(session.gpu, asked.memcpy.copyParams);
  case cudaGraphNodeTypeMemset: {
    const cudaMemsetParamsV2 &fill = asked.memset;
    return checkFill(session.gpu, cudaMemsetParams{fill.dst, fill.pitch,
                                                   fill.value, fill.elementSize,
                                                   fill.width, fill.height});
  }
  case cudaGraphNodeTypeHost:
    return checkHostWork({asked.host.fn, asked.host.userData});
  case cudaGraphNodeTypeGraph:
    return ChildWork{Graph::of(asked.graph.graph).clone()};
  case cudaGraphNodeTypeEmpty:
    return NoWork{};
  case cudaGraphNodeTypeWaitEvent:
    return WaitWork{Event::of(asked.eventWait.event).shared_from_this()};
  case cudaGraphNodeTypeEventRecord:
    return RecordWork{Event::of(asked.eventRecord.event).shared_from_this()};
  case cudaGraphNodeTypeMemAlloc:
    return allocationNode(session, asked.alloc);
  case cudaGraphNodeTypeMemFree:
    return FreeWork{asked.free.dptr};
  default:
    refuseUnsupported(session, "a conditional or semaphore node of a graph");
  }
}

} // namespace

extern "C" {

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const cudaKernelNodeParams *asked) {
  return addNode(node, graph, after, count, [&](Session &session) {
    return kernelNode(session, given(asked));
  });
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                         const cudaKernelNodeParams *asked) {
  return setNode(kNoExecutable, node, [&](Session &session) {
    return kernelNode(session, given(asked));
  });
}

cudaError_t
cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable,
                                 cudaGraphNode_t node,
                                 const cudaKernelNodeParams *asked) {
  return setNode(executable, node, [&](Session &session) {
    return kernelNode(session, given(asked));
  });
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t handle,
                                         cudaKernelNodeParams *result) {
  return call([&](Session &) {
    Node &node = Node::of(handle);
    auto &[function, launch, named] = node.as<KernelWork>();
    node.argumentPointers.clear();
    for (Argument &argument : launch.arguments)
      node.argumentPointers.push_back(argument.bytes.data());
    given(result) = {const_cast<void *>(named), toDim3(launch.grid),
                     toDim3(launch.block), unsigned(launch.dynamicSharedBytes),
                     node.argumentPointers.data()};
  });
}

cudaError_t
cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaLaunchAttributeID id,
                                const cudaLaunchAttributeValue *value) {
  return call([&](Session &session) {
    KernelWork &work = Node::of(node).as<KernelWork>();
    Launch changed = work.launch;
    setAttribute(changed, {.id = id, .val = given(value)});
    checkLaunch(session, *work.function, changed);
    work.launch = std::move(changed);
  });
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const cudaMemcpy3DParms *asked) {
  return addNode(node, graph, after, count, [&](Session &session) {
    return checkCopy(session.gpu, given(asked));
  });
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node,
                                         const cudaMemcpy3DParms *asked) {
  return setNode(kNoExecutable, node, [&](Session &session) {
    return checkCopy(session.gpu, given(asked));
  });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable,
                                             cudaGraphNode_t node,
                                             const cudaMemcpy3DParms *asked) {
  return setNode(executable, node, [&](Session &session) {
    return checkCopy(session.gpu, given(asked));
  });
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph,
                                     const cudaGraphNode_t *after, size_t count,
                                     void *to, const void *from, size_t bytes,
                                     cudaMemcpyKind kind) {
  return addNode(node, graph, after, count, [&](Session &session) {
    return checkCopy(session.gpu, linearCopy(to, from, bytes, kind));
  });
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void *to,
                                           const void *from, size_t bytes,
                                           cudaMemcpyKind kind) {
  return setNode(kNoExecutable, node, [&](Session &session) {
    return checkCopy(session.gpu, linearCopy(to, from, bytes, kind));
  });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable,
                                               cudaGraphNode_t node, void *to,
                                               const void *from, size_t bytes,
                                               cudaMemcpyKind kind) {
  return setNode(executable, node, [&](Session &session) {
    return checkCopy(session.gpu, linearCopy(to, from, bytes, kind));
  });
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t *node,
                                           cudaGraph_t graph,
                                           const cudaGraphNode_t *after,
                                           size_t count, const void *symbol,
                                           const void *from, size_t bytes,
                                           size_t offset, cudaMemcpyKind kind) {
  return addNode(node, graph, after, count, [&](Session &session) {
    return checkCopy(session.gpu,
                     copyToSymbol(session, symbol, from, bytes, offset, kind));
  });
}

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node,
                                                 const void *symbol,
                                                 const void *from, size_t bytes,
                                                 size_t offset,
                                                 cudaMemcpyKind kind) {
  return setNode(kNoExecutable, node, [&](Session &session) {
    return checkCopy(session.gpu,
                     copyToSymbol(session, symbol, from, bytes, offset, kind));
  });
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(
    cudaGraphExec_t executable, cudaGraphNode_t node, const void *symbol,
    const void *from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return setNode(executable, node, [&](Session &session) {
    return checkCopy(session.gpu,
                     copyToSymbol(session, symbol, from, bytes, offset, kind));
  });
}

cudaError_t
cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t *node, cudaGraph_t graph,
                                 const cudaGraphNode_t *after, size_t count,
                                 void *to, const void *symbol, size_t bytes,
                                 size_t offset, cudaMemcpyKind kind) {
  return addNode(node, graph, after, count, [&](Session &session) {
    return checkCopy(session.gpu,
                     copyFromSymbol(session, to, symbol, bytes, offset, kind));
  });
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node,
                                                   void *to, const void *symbol,
                                                   size_t bytes, size_t offset,
                                                   cudaMemcpyKind kind) {
  return setNode(kNoExecutable, node, [&](Session &session) {
    return checkCopy(session.gpu,
                     copyFromSymbol(session, to, symbol, bytes, offset, kind));
  });
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(
    cudaGraphExec_t executable, cudaGraphNode_t node, void *to,
    const void *symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return setNode(executable, node, [&](Session &session) {
    return checkCopy(session.gpu,
                     copyFromSymbol(session, to, symbol, bytes, offset, kind));
  });
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node,
                                         cudaMemcpy3DParms *result) {
  return call(
      [&](Session &) { given(result) = Node::of(node).as<CopyWork>().asked; });
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const cudaMemsetParams *asked) {
  return addNode(node, graph, after, count, [&](Session &session) {
    return checkFill(session.gpu, given(asked));
  });
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node,
                                         const cudaMemsetParams *asked) {
  return setNode(kNoExecutable, node, [&](Session &session) {
    return checkFill(session.gpu, given(asked));
  });
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t executable,
                                             cudaGraphNode_t node,
                                             const cudaMemsetParams *asked) {
  return setNode(executable, node, [&](Session &session) {
    return checkFill(session.gpu, given(asked));
  });
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node,
                                         cudaMemsetParams *result) {
  return call([&](Session &) {
    const auto &[to, extent, value, bytes] = Node::of(node).as<FillWork>();
    given(result) = {to.start, to.rowBytes,          value,
                     bytes,    extent.width / bytes, extent.height};
  });
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                 const cudaGraphNode_t *after, size_t count,
                                 const cudaHostNodeParams *asked) {
  return addNode(node, graph, after, count,
                 [&](Session &) { return checkHostWork(given(asked)); });
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node,
                                       const cudaHostNodeParams *asked) {
  return setNode(kNoExecutable, node,
                 [&](Session &) { return checkHostWork(given(asked)); });
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t executable,
                                           cudaGraphNode_t node,
                                           const cudaHostNodeParams *asked) {
  return setNode(executable, node,
                 [&](Session &) { return checkHostWork(given(asked)); });
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node,
                                       cudaHostNodeParams *result) {
  return call(
      [&](Session &) { given(result) = Node::of(node).as<HostWork>().asked; });
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                       const cudaGraphNode_t *after,
                                       size_t count, cudaGraph_t child) {
  return addNode(node, graph, after, count, [&](Session &) {
    return ChildWork{Graph::of(child).clone()};
  });
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t executable,
                                                 cudaGraphNode_t node,
                                                 cudaGraph_t child) {
  return setNode(executable, node, [&](Session &) {
    return ChildWork{Graph::of(child).clone()};
  });
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node,
                                            cudaGraph_t *child) {
  return call([&](Session &) {
    given(child) = Node::of(node).as<ChildWork>().graph->handle();
  });
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                  const cudaGraphNode_t *after, size_t count) {
  return addNode(node, graph, after, count,
                 [&](Session &) { return NoWork{}; });
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t *node,
                                        cudaGraph_t graph,
                                        const cudaGraphNode_t *after,
                                        size_t count, cudaEvent_t event) {
  return addNode(node, graph, after, count, [&](Session &) {
    return RecordWork{Event::of(event).shared_from_this()};
  });
}

cudaError_t cudaGraphEventRecordNodeSetEvent(cudaGraphNode_t node,
                                             cudaEvent_t event) {
  return setNode(kNoExecutable, node, [&](Session &) {
    return RecordWork{Event::of(event).shared_from_this()};
  });
}

cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t executable,
                                                 cudaGraphNode_t node,
                                                 cudaEvent_t event) {
  return setNode(executable, node, [&](Session &) {
    return RecordWork{Event::of(event).shared_from_this()};
  });
}

cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node,
                                             cudaEvent_t *event) {
  return call([&](Session &) {
    given(event) = Node::of(node).as<RecordWork>().event->handle();
  });
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                      const cudaGraphNode_t *after,
                                      size_t count, cudaEvent_t event) {
  return addNode(node, graph, after, count, [&](Session &) {
    return WaitWork{Event::of(event).shared_from_this()};
  });
}

cudaError_t cudaGraphEventWaitNodeSetEvent(cudaGraphNode_t node,
                                           cudaEvent_t event) {
  return setNode(kNoExecutable, node, [&](Session &) {
    return WaitWork{Event::of(event).shared_from_this()};
  });
}

cudaError_t cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t executable,
                                               cudaGraphNode_t node,
                                               cudaEvent_t event) {
  return setNode(executable, node, [&](Session &) {
    return WaitWork{Event::of(event).shared_from_this()};
  });
}

cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node,
                                           cudaEvent_t *event) {
  return call([&](Session &) {
    given(event) = Node::of(node).as<WaitWork>().event->handle();
  });
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                     const cudaGraphNode_t *after, size_t count,
                                     cudaMemAllocNodeParams *asked) {
  return addNode(node, graph, after, count, [&](Session &session) {
    return allocationNode(session, given(asked));
  });
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                    const cudaGraphNode_t *after, size_t count,
                                    void *pointer) {
  return addNode(node, graph, after, count,
                 [&](Session &) { return FreeWork{pointer}; });
}

cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void *result) {
  return call([&](Session &) {
    given(static_cast<void **>(result)) = Node::of(node).as<FreeWork>().address;
  });
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t *node, cudaGraph_t graph,
                             const cudaGraphNode_t *after,
                             const cudaGraphEdgeData *, size_t count,
                             cudaGraphNodeParams *asked) {
  return addNode(node, graph, after, count, [&](Session &session) {
    return anyNode(session, given(asked));
  });
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node,
                                   cudaGraphNodeParams *asked) {
  return setNode(kNoExecutable, node, [&](Session &session) {
    return anyNode(session, given(asked));
  });
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t executable,
                                       cudaGraphNode_t node,
                                       cudaGraphNodeParams *asked) {
  return setNode(executable, node, [&](Session &session) {
    return anyNode(session, given(asked));
  });
}

} // extern "C"

} // namespace gpufeat::standin
