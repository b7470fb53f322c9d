// An executable graph has nodes of its own. During a call that makes or changes
// one, CUPTI says which node each copies; at its end we read those originals.
#include "runtime/recorder/Graphs.h"

#include "runtime/recorder/Driver.h"

#include <algorithm>
#include <map>
#include <utility>

namespace gpufeat::recorder {
namespace {

// CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED and _SET_PARAMS; older headers lack
// them.
constexpr CUpti_CallbackId kNodeUpdated = 22, kNodeSet = 23;

/// Where a call's new arguments come from: a graph, or one kernel's parameters.
struct Source {
  CUgraph graph = nullptr;
  LaunchArguments kernel{};
};

template <class Parameters>
LaunchArguments argumentsOf(const Parameters &node) {
  CUfunction function = node.func;
  if constexpr (requires { node.kern; })
    if (!function)
      function = reinterpret_cast<CUfunction>(node.kern);
  return {function, node.kernelParams, node.extra};
}

template <class Call> Source sourceOf(const void *parameters) {
  const Call &call = *static_cast<const Call *>(parameters);
  if constexpr (requires { call.hGraph; })
    return {.graph = call.hGraph};
  else if constexpr (requires { call.childGraph; })
    return {.graph = call.childGraph};
  else if constexpr (requires { call.nodeParams->kernel; })
    return call.nodeParams->type == CU_GRAPH_NODE_TYPE_KERNEL
               ? Source{.kernel = argumentsOf(call.nodeParams->kernel)}
               : Source{};
  else
    return {.kernel = argumentsOf(*call.nodeParams)};
}

struct GraphFunction {
  CUpti_CallbackId id;
  Source (*sourceOf)(const void *);
};

#define FUNCTION(name) {CUPTI_DRIVER_TRACE_CBID_##name, sourceOf<name##_params>}
constexpr GraphFunction kGraphFunctions[] = {
    FUNCTION(cuGraphInstantiate_v2),
    FUNCTION(cuGraphInstantiateWithFlags),
    FUNCTION(cuGraphInstantiateWithParams),
    FUNCTION(cuGraphInstantiateWithParams_ptsz),
    FUNCTION(cuGraphExecUpdate),
    FUNCTION(cuGraphExecUpdate_v2),
    FUNCTION(cuGraphExecKernelNodeSetParams),
    FUNCTION(cuGraphExecKernelNodeSetParams_v2),
    FUNCTION(cuGraphExecNodeSetParams),
    FUNCTION(cuGraphExecChildGraphNodeSetParams)};
#undef FUNCTION

/// For each node that this thread's call has changed, the node that it copies,
/// or 0. A plain pointer, so that it outlives the thread's destructors.
using Changes = std::map<std::uint64_t, std::uint64_t>;
thread_local Changes *changes;

std::uint64_t idOf(CUgraphNode node) {
  std::uint64_t id = 0;
  if (node)
    cuptiGetGraphNodeId(node, &id);
  return id;
}

void collectKernels(CUgraph graph,
                    std::map<std::uint64_t, LaunchArguments> &kernels) {
  std::size_t count = 0;
  if (!GPUFEAT_DRIVER(cuGraphGetNodes, graph, nullptr, &count) || count == 0)
    return;
  std::vector<CUgraphNode> nodes(count);
  if (!GPUFEAT_DRIVER(cuGraphGetNodes, graph, nodes.data(), &count))
    return;
  for (CUgraphNode node : nodes) {
    CUDA_KERNEL_NODE_PARAMS kernel{};
    CUgraph child = nullptr;
    if (GPUFEAT_DRIVER(cuGraphKernelNodeGetParams, node, &kernel))
      kernels[idOf(node)] = argumentsOf(kernel);
    else if (GPUFEAT_DRIVER(cuGraphChildGraphNodeGetGraph, node, &child))
      collectKernels(child, kernels);
  }
}

} // namespace

void GraphObserver::enable(CUpti_SubscriberHandle subscriber) {
  for (const CUpti_CallbackId id :
       {kNodeSet, kNodeUpdated,
        CUpti_CallbackId{CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED}})
    if (cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id))
      return;
  for (const GraphFunction &function : kGraphFunctions)
    cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, function.id);
}

void GraphObserver::observeNode(CUpti_CallbackId id,
                                const CUpti_ResourceData &data) {
  if (!changes || !data.resourceDescriptor)
    return;
  const auto &event = *static_cast<CUpti_GraphData *>(data.resourceDescriptor);
  if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
    (*changes)[idOf(event.node)] = idOf(event.originalNode);
  else if (id == kNodeUpdated) // Here the "original" is the executable's node.
    (*changes)[idOf(event.originalNode)] = idOf(event.node);
  else if (id == kNodeSet)
    changes->emplace(idOf(event.node), 0);
}

void GraphObserver::observeCall(CUpti_CallbackId id,
                                const CUpti_CallbackData &call) {
  const auto *function =
      std::ranges::find(kGraphFunctions, id, &GraphFunction::id);
  if (function == std::end(kGraphFunctions))
    return;
  const std::unique_ptr<Changes> made(std::exchange(changes, nullptr));
  if (call.callbackSite == CUPTI_API_ENTER) {
    changes = new Changes;
    return;
  }
  if (!made || *static_cast<CUresult *>(call.functionReturnValue))
    return;

  const Source source = function->sourceOf(call.functionParams);
  std::map<std::uint64_t, LaunchArguments> kernels{{0, source.kernel}};
  if (source.graph)
    collectKernels(source.graph, kernels);
  for (const auto &[node, original] : *made)
    log.add(file::NodeArguments{node, call.correlationId},
            arguments.read(kernels[original]));
}

} // namespace gpufeat::recorder
