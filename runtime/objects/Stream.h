// Streams and events, and capturing their work into a graph.
#pragma once

#include "runtime/objects/Graph.h"

#include <map>
#include <optional>

namespace gpufeat::standin {

struct Stream;

/// One graph that is being captured, from one or more streams.
struct Capture {
  std::shared_ptr<Graph> graph;
  unsigned long long id = 0;
  std::vector<std::shared_ptr<Stream>> streams; ///< The first began it.
  bool isInvalidated = false;

  /// A call that a capture does not allow also ruins it.
  [[noreturn]] void refuse(cudaError_t code) {
    isInvalidated = true;
    throw Refusal{code};
  }
};

struct Event : Object<Event, cudaEvent_t>, std::enable_shared_from_this<Event> {
  explicit Event(unsigned flags) : flags(flags) {}

  const unsigned flags;
  std::optional<std::uint64_t> timeNs; ///< Empty until it is recorded.
  /// Where it was last recorded in a capture: the nodes that it stands for.
  std::weak_ptr<Capture> capture;
  std::vector<Node *> frontier;
};

struct Stream : Object<Stream, cudaStream_t>,
                std::enable_shared_from_this<Stream> {
  static constexpr std::uint32_t kLegacyId = 1;

  Stream(std::uint32_t id, unsigned flags, int priority)
      : id(id), flags(flags), priority(priority) {}

  bool isLegacy() const { return id == kLegacyId; }
  /// Whether it and the legacy default stream wait for each other.
  bool isBlocking() const { return (flags & cudaStreamNonBlocking) == 0; }

  void beginCapture(std::shared_ptr<Graph> graph, std::vector<Node *> after);
  /// Ends it for every stream that has joined, even where it is refused.
  std::shared_ptr<Graph> endCapture();
  /// Makes it wait for an event of a capture, which it thereby joins.
  void join(const Event &event);
  void addToFrontier(const std::vector<Node *> &nodes);

  const std::uint32_t id;
  const unsigned flags;
  const int priority;
  std::map<cudaLaunchAttributeID, cudaLaunchAttributeValue> attributes;
  std::uint64_t endNs = 0; ///< When its work so far is predicted to end.

  std::shared_ptr<Capture> capture;
  std::vector<Node *> frontier; ///< What the next captured node depends on.
  /// What cudaStreamGetCaptureInfo lends to the program.
  std::vector<cudaGraphNode_t> frontierHandles;
  std::vector<cudaGraphEdgeData> frontierEdges;
};

} // namespace gpufeat::standin
