#include "runtime/objects/Stream.h"

#include <unordered_set>

namespace gpufeat::standin {
namespace {

unsigned long long lastCaptureId;

/// Whether the stream that began a capture has waited for all the others.
bool isJoined(const Capture &capture) {
  std::vector<Node *> pending = capture.streams.front()->frontier;
  std::unordered_set<const Node *> reached(pending.begin(), pending.end());
  while (!pending.empty()) {
    const Node *node = pending.back();
    pending.pop_back();
    for (Node *before : node->dependencies)
      if (reached.insert(before).second)
        pending.push_back(before);
  }
  return std::ranges::all_of(capture.streams, [&](const auto &stream) {
    return std::ranges::all_of(stream->frontier, [&](const Node *node) {
      return reached.contains(node);
    });
  });
}

} // namespace

void Stream::beginCapture(std::shared_ptr<Graph> graph,
                          std::vector<Node *> after) {
  require(!isLegacy(), cudaErrorStreamCaptureUnsupported);
  require(!capture, cudaErrorIllegalState);
  capture = std::make_shared<Capture>(
      Capture{std::move(graph), ++lastCaptureId, {shared_from_this()}});
  frontier = std::move(after);
}

std::shared_ptr<Graph> Stream::endCapture() {
  const std::shared_ptr<Capture> ended = capture;
  require(ended != nullptr, cudaErrorIllegalState);
  if (ended->streams.front().get() != this)
    ended->refuse(cudaErrorStreamCaptureUnmatched);
  const bool joined = isJoined(*ended);
  for (const auto &stream : ended->streams) {
    stream->capture.reset();
    stream->frontier.clear();
  }
  require(!ended->isInvalidated, cudaErrorStreamCaptureInvalidated);
  require(joined, cudaErrorStreamCaptureUnjoined);
  return ended->graph;
}

void Stream::join(const Event &event) {
  const std::shared_ptr<Capture> other = event.capture.lock();
  if (isLegacy())
    other->refuse(cudaErrorStreamCaptureImplicit);
  if (capture && capture != other)
    capture->refuse(cudaErrorStreamCaptureMerge);
  if (!capture)
    (capture = other)->streams.push_back(shared_from_this());
  addToFrontier(event.frontier);
}

void Stream::addToFrontier(const std::vector<Node *> &nodes) {
  for (Node *node : nodes)
    if (std::ranges::count(frontier, node) == 0)
      frontier.push_back(node);
}

} // namespace gpufeat::standin
