// Picks the kernel, stream and arguments out of each kind of launch call.
#include "runtime/recorder/Calls.h"

#include <algorithm>

namespace gpufeat::recorder {
namespace {

struct LaunchCall {
  LaunchArguments arguments;
  CUstream stream;
};

template <class Call> LaunchCall unpack(const void *parameters) {
  const Call &call = *static_cast<const Call *>(parameters);
  LaunchCall launch{{call.f, call.kernelParams, nullptr}, nullptr};
  if constexpr (requires { call.extra; })
    launch.arguments.extra = call.extra;
  if constexpr (requires { call.config; })
    launch.stream = call.config ? call.config->hStream : nullptr;
  else
    launch.stream = call.hStream;
  return launch;
}

struct LaunchFunction {
  CUpti_CallbackId id, idWithPerThreadStream;
  LaunchCall (*unpack)(const void *);
};

constexpr LaunchFunction kLaunchFunctions[] = {
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
     CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
     unpack<cuLaunchKernel_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
     CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
     unpack<cuLaunchKernelEx_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
     CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz,
     unpack<cuLaunchCooperativeKernel_params>}};

constexpr CUpti_CallbackId kUnloadEvents[] = {
    CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
    CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING};

constexpr CUpti_CallbackId kEncodeTensorMap =
    CUPTI_DRIVER_TRACE_CBID_cuTensorMapEncodeTiled;

bool hasFailed(const CUpti_CallbackData &call) {
  return *static_cast<CUresult *>(call.functionReturnValue) != CUDA_SUCCESS;
}

/// Tells that this thread's launch call was captured into a graph.
thread_local bool madeGraphNode;

} // namespace

CallObserver::CallObserver(Log &log, const char *kernelsToSample) : log(log) {
  if (kernelsToSample)
    sampler.emplace(log, kernelsToSample);
}

CUptiResult CallObserver::enable(CUpti_SubscriberHandle subscriber) {
  CUptiResult result = CUPTI_SUCCESS;
  const auto enable = [&](CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    if (result == CUPTI_SUCCESS)
      result = cuptiEnableCallback(1, subscriber, domain, id);
  };
  for (const LaunchFunction &function : kLaunchFunctions) {
    enable(CUPTI_CB_DOMAIN_DRIVER_API, function.id);
    enable(CUPTI_CB_DOMAIN_DRIVER_API, function.idWithPerThreadStream);
  }
  for (const CUpti_CallbackId id : kUnloadEvents)
    enable(CUPTI_CB_DOMAIN_RESOURCE, id);
  enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
  enable(CUPTI_CB_DOMAIN_DRIVER_API, kEncodeTensorMap);
  GraphObserver::enable(subscriber);
  return result;
}

void CallObserver::observeResource(CUpti_CallbackId id,
                                   const CUpti_ResourceData &data) {
  if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED)
    madeGraphNode = true;
  else if (std::ranges::count(kUnloadEvents, id))
    arguments.forgetKernels();
  else
    GraphObserver::observeNode(id, data);
}

void CallObserver::observe(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                           const void *data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE)
    return observeResource(id, *static_cast<const CUpti_ResourceData *>(data));

  const auto &call = *static_cast<const CUpti_CallbackData *>(data);
  if (id == kEncodeTensorMap) {
    const auto &given = *static_cast<const cuTensorMapEncodeTiled_params *>(
        call.functionParams);
    if (call.callbackSite == CUPTI_API_EXIT && !hasFailed(call))
      arguments.addTensorMap(*given.tensorMap, TensorMap::of(given));
    return;
  }
  const auto *function = std::ranges::find_if(kLaunchFunctions, [&](auto &f) {
    return id == f.id || id == f.idWithPerThreadStream;
  });
  if (function == std::end(kLaunchFunctions))
    return graphs.observeCall(id, call);
  if (call.callbackSite == CUPTI_API_EXIT) {
    if (madeGraphNode || hasFailed(call))
      log.add(file::NotStarted{call.correlationId});
    return;
  }

  madeGraphNode = false;
  LaunchCall launch = function->unpack(call.functionParams);
  const std::string bytes = arguments.read(launch.arguments);
  log.add(file::Arguments{call.correlationId}, bytes);
  if (!launch.stream && id == function->idWithPerThreadStream)
    launch.stream = CU_STREAM_PER_THREAD;
  if (sampler && call.symbolName)
    sampler->sample(
        {call.symbolName, bytes, launch.stream, call.correlationId});
}

} // namespace gpufeat::recorder
