// What a stream can be given to do, and a graph's node can hold.
#pragma once

#include "models/formats/launch/Launch.h"
#include "runtime/objects/Cuda.h"

#include <functional>
#include <variant>

namespace gpufeat::standin {

struct Event;
struct CudaFunction;
struct Graph;

struct KernelWork {
  CudaFunction *function = nullptr;
  Launch launch;
  const void *named = nullptr; ///< What the program called the function.
};

/// Rows of bytes, in planes.
struct Box {
  char *start = nullptr;
  std::size_t rowBytes = 0, planeBytes = 0;

  char *row(std::size_t y, std::size_t z) const {
    return start + z * planeBytes + y * rowBytes;
  }
};

/// Here and below, an extent's width is in bytes.
struct CopyWork {
  Box to, from;
  cudaExtent extent{};
  cudaMemcpy3DParms asked{};
};

struct FillWork {
  Box to;
  cudaExtent extent{};
  unsigned value = 0, valueBytes = 1;
};

struct HostWork {
  std::function<void()> run;
  cudaHostNodeParams asked{};
};

struct ChildWork {
  std::shared_ptr<Graph> graph;
};

struct NoWork {};

struct WaitWork {
  std::shared_ptr<Event> event;
};

struct RecordWork {
  std::shared_ptr<Event> event;
};

/// The memory of a graph's allocation node keeps its address, however often
/// the graph runs, until no node is left and it has been freed.
struct GraphBuffer {
  void *address = nullptr;
  std::size_t bytes = 0;
  bool isAllocated = false;
};

struct AllocationWork {
  std::shared_ptr<GraphBuffer> buffer;
};

struct FreeWork {
  void *address = nullptr;
};

/// As far as `RecordWork`, in the order of `cudaGraphNodeType`.
using Work =
    std::variant<KernelWork, CopyWork, FillWork, HostWork, ChildWork, NoWork,
                 WaitWork, RecordWork, AllocationWork, FreeWork>;

} // namespace gpufeat::standin
