// Streams, events, callbacks, and capture. Work is always done when it is asked
// about, so a query is the same as a wait.
#include "runtime/session/Call.h"
#include "runtime/session/Checks.h"

namespace gpufeat::standin {
namespace {

constexpr int kGreatestPriority = -5;

void beginCapture(Session &session, cudaStream_t handle,
                  std::shared_ptr<Graph> graph, std::vector<Node *> after) {
  Stream &stream = session.stream(handle);
  stream.beginCapture(std::move(graph), std::move(after));
  session.captures.push_back(stream.capture);
}

} // namespace

extern "C" {

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  return call([&](Session &) {
    offer(least, 0);
    offer(greatest, kGreatestPriority);
  });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags,
                                         int priority) {
  return call([&](Session &session) {
    require(stream && flags <= cudaStreamNonBlocking);
    *stream =
        session.addStream(flags, std::clamp(priority, kGreatestPriority, 0));
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call([&](Session &session) { session.destroy<Stream>(stream); });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int *priority) {
  return call([&](Session &session) {
    given(priority) = session.stream(stream).priority;
  });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) {
  return call(
      [&](Session &session) { given(flags) = session.stream(stream).flags; });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *id) {
  return call([&](Session &session) { given(id) = session.stream(stream).id; });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *device) {
  return call([&](Session &session) {
    session.stream(stream);
    given(device) = 0;
  });
}

cudaError_t cudaStreamGetAttribute(cudaStream_t stream,
                                   cudaLaunchAttributeID id,
                                   cudaLaunchAttributeValue *value) {
  return call([&](Session &session) {
    given(value) = session.stream(stream).attributes[id];
  });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream,
                                   cudaLaunchAttributeID id,
                                   const cudaLaunchAttributeValue *value) {
  return call([&](Session &session) {
    session.stream(stream).attributes[id] = given(value);
  });
}

cudaError_t cudaStreamCopyAttributes(cudaStream_t to, cudaStream_t from) {
  return call([&](Session &session) {
    session.stream(to).attributes = session.stream(from).attributes;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call([&](Session &session) {
    session.synchronise(session.streamForWork(stream));
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return cudaStreamSynchronize(stream);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function,
                               void *data) {
  return call([&](Session &session) {
    session.submit(stream, checkHostWork({function, data}));
  });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream,
                                  cudaStreamCallback_t callback, void *data,
                                  unsigned flags) {
  return call([&](Session &session) {
    require(callback && flags == 0);
    if (const auto capture = session.stream(stream).capture)
      capture->refuse(cudaErrorStreamCaptureUnsupported);
    // Unlike a host function, it is called after a fault too.
    if (const cudaError_t fault = session.pendingFault(); fault != cudaSuccess)
      callProgram([&] { callback(stream, fault, data); });
    else
      session.submit(stream,
                     HostWork{[&] { callback(stream, cudaSuccess, data); }});
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  return call([&](Session &session) {
    given(event) = session.keep(std::make_shared<Event>(flags));
  });
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call([&](Session &session) { session.destroy<Event>(event); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t handle, cudaStream_t stream,
                                     unsigned flags) {
  return call([&](Session &session) {
    Event &event = Event::of(handle);
    if (flags == cudaEventRecordExternal)
      session.submit(stream, RecordWork{event.shared_from_this()});
    else
      session.record(stream, event);
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t handle,
                                unsigned flags) {
  return call([&](Session &session) {
    Event &event = Event::of(handle);
    Stream &waiting = session.stream(stream);
    if (!event.capture.expired())
      waiting.join(event);
    else if (!waiting.capture || flags == cudaEventWaitExternal)
      session.submit(stream, WaitWork{event.shared_from_this()});
    else if (event.timeNs)
      waiting.capture->refuse(cudaErrorStreamCaptureIsolation);
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t handle) {
  return call([&](Session &session) {
    const Event &event = Event::of(handle);
    if (const auto capture = event.capture.lock())
      capture->refuse(cudaErrorCapturedEvent);
    session.synchronise(event.timeNs.value_or(0));
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return cudaEventSynchronize(event);
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start,
                                 cudaEvent_t end) {
  return call([&](Session &) {
    const auto timeOf = [](cudaEvent_t handle) {
      const Event &event = Event::of(handle);
      require(event.timeNs && (event.flags & cudaEventDisableTiming) == 0,
              cudaErrorInvalidResourceHandle);
      return static_cast<double>(*event.timeNs);
    };
    given(milliseconds) =
        static_cast<float>((timeOf(end) - timeOf(start)) / 1e6);
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  return call([&](Session &session) {
    beginCapture(session, stream, std::make_shared<Graph>(), {});
  });
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream,
                                          cudaGraph_t graph,
                                          const cudaGraphNode_t *after,
                                          const cudaGraphEdgeData *,
                                          size_t count, cudaStreamCaptureMode) {
  return call([&](Session &session) {
    beginCapture(session, stream, session.shareGraph(graph),
                 Graph::of(graph).nodesOf(after, count));
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
  return call([&](Session &session) {
    offer(graph, nullptr);
    offer(graph, session.keep(session.stream(stream).endCapture()));
  });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t handle,
                                     cudaStreamCaptureStatus *status,
                                     unsigned long long *id, cudaGraph_t *graph,
                                     const cudaGraphNode_t **after,
                                     const cudaGraphEdgeData **edges,
                                     size_t *count) {
  return call([&](Session &session) {
    Stream &stream = session.stream(handle);
    const Capture *capture = stream.capture.get();
    given(status) = !capture ? cudaStreamCaptureStatusNone
                    : capture->isInvalidated
                        ? cudaStreamCaptureStatusInvalidated
                        : cudaStreamCaptureStatusActive;
    if (!capture)
      return;
    stream.frontierHandles.clear();
    for (Node *node : stream.frontier)
      stream.frontierHandles.push_back(node->handle());
    stream.frontierEdges.resize(stream.frontier.size());
    offer(id, capture->id);
    offer(graph, capture->graph->handle());
    offer(after, stream.frontierHandles.data());
    offer(edges, stream.frontierEdges.data());
    offer(count, stream.frontier.size());
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream,
                                  cudaStreamCaptureStatus *status) {
  return ::cudaStreamGetCaptureInfo(stream, status);
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t handle,
                                                cudaGraphNode_t *after,
                                                const cudaGraphEdgeData *,
                                                size_t count, unsigned flags) {
  return call([&](Session &session) {
    Stream &stream = session.stream(handle);
    require(stream.capture != nullptr, cudaErrorIllegalState);
    const std::vector<Node *> nodes =
        stream.capture->graph->nodesOf(after, count);
    if (flags == cudaStreamSetCaptureDependencies)
      stream.frontier.clear();
    stream.addToFrontier(nodes);
  });
}

/// No mode forbids a call here.
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode) {
  thread_local cudaStreamCaptureMode current = cudaStreamCaptureModeGlobal;
  return query([&](Session &) { std::swap(given(mode), current); });
}

} // extern "C"

} // namespace gpufeat::standin
