// The file that the recorder writes for one process: a line of JSON that names
// the format, then little-endian records, so that any prefix is readable.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace gpufeat::process_file {

constexpr std::string_view kExtension = ".gpurec";
constexpr std::string_view kFirstLine =
    "{\"format\": \"gpufeat-recorded-process\", \"version\": 1}\n";

/// The environment variables through which the command drives the recorder.
constexpr const char *kPrefixVariable = "GPUFEAT_RECORD_PREFIX";
constexpr const char *kSampleVariable = "GPUFEAT_RECORD_SAMPLE";

enum class Tag : std::uint32_t {
  Process = 1,
  Gpu,
  Name,
  Arguments,
  NodeArguments,
  Kernel,
  Copy,
  Sample,
  SamplerStream,
  Dropped,
  NotStarted,
  GpuLimits,
  MpiStart,
  MpiCall
};

/// Precedes a record: one of the structs below and then its tail.
struct Header {
  Tag tag;
  std::uint32_t bytes;
};

/// The first record. Tail: the host's name.
struct Process {
  static constexpr Tag kTag = Tag::Process;
  static constexpr std::int32_t kRunning = -1, kFinished = 0;
  /// Or the errno that ended the writing. It is overwritten in place, which
  /// still works on a full disk.
  std::int32_t state;
  std::int32_t pid, rank; ///< The rank is -1 outside MPI and Slurm.
};

/// What one SM holds, for the `Gpu` that follows.
struct GpuLimits {
  static constexpr Tag kTag = Tag::GpuLimits;
  std::uint32_t threadsPerSm, blocksPerSm, registersPerSm, sharedBytesPerSm;

  bool operator==(const GpuLimits &) const = default;
};

/// Tail: its name.
struct Gpu {
  static constexpr Tag kTag = Tag::Gpu;
  std::uint32_t ordinal, architecture, multiprocessors, clockKhz;
  std::uint64_t l2Bytes, memoryBytes;
};

/// Tail: a kernel's mangled name, or an MPI function's.
struct Name {
  static constexpr Tag kTag = Tag::Name;
  std::uint32_t id;
};

/// Of the launch call with this number. Tail: each argument's 16-bit size and
/// its bytes, or `kUnknownArguments`. A size of zero and `Pointee`s may follow.
struct Arguments {
  static constexpr Tag kTag = Tag::Arguments;
  std::uint32_t call;
};

/// What an argument of eight bytes points into, should it be a pointer. There
/// is none for the start of an allocation on the GPU.
struct Pointee {
  std::uint64_t allocation; ///< Its address.
  std::uint32_t parameter;
  std::uint32_t placement; ///< A `Placement`.
};

/// This launch call failed, or only added a node to a graph.
struct NotStarted {
  static constexpr Tag kTag = Tag::NotStarted;
  std::uint32_t call;
};

/// Of a graph's node, in graph launches after this call. Tail: as above.
struct NodeArguments {
  static constexpr Tag kTag = Tag::NodeArguments;
  std::uint64_t node, call;
};

constexpr std::string_view kUnknownArguments = "?";

/// Removes the first argument from a tail. Empty at its end.
inline std::string_view takeArgument(std::string_view &tail) {
  std::uint16_t bytes = 0;
  if (tail.size() < sizeof bytes)
    return {};
  std::memcpy(&bytes, tail.data(), sizeof bytes);
  const std::string_view value = tail.substr(sizeof bytes, bytes);
  tail.remove_prefix(sizeof bytes + value.size());
  return value;
}

struct Interval {
  std::uint64_t startNs, endNs;
  std::uint32_t gpu, stream;
};

/// Tail, for a launch in clusters: their three extents, of 32 bits each.
struct Kernel {
  static constexpr Tag kTag = Tag::Kernel;
  Interval interval;
  std::uint64_t node; ///< 0 outside a graph.
  std::uint32_t call, name;
  std::uint32_t grid[3], block[3];
  std::uint32_t dynamicSharedBytes, staticSharedBytes, localBytes, registers;
};

enum class CopyKind : std::uint32_t {
  HostToDevice,
  DeviceToHost,
  DeviceToDevice,
  HostToHost,
  PeerToPeer,
  Fill
};

struct Copy {
  static constexpr Tag kTag = Tag::Copy;
  Interval interval;
  std::uint64_t bytes;
  CopyKind kind;
  std::uint32_t pageable;
};

/// What a pointer argument pointed at before a launch. Tail: the first bytes.
struct Sample {
  static constexpr Tag kTag = Tag::Sample;
  std::uint64_t bufferBytes;
  std::uint32_t call;
  std::uint16_t parameter, offset;
};

/// The copies on this stream are the recorder's, not the program's. Tail, where
/// it is known: the GPU's 32-bit ordinal, as other contexts reuse the number.
struct SamplerStream {
  static constexpr Tag kTag = Tag::SamplerStream;
  std::uint32_t stream;
};

struct Dropped {
  static constexpr Tag kTag = Tag::Dropped;
  std::uint64_t records;
};

/// MPI_Init has returned. A process's MPI calls have a file of their own.
struct MpiStart {
  static constexpr Tag kTag = Tag::MpiStart;
  std::uint64_t timeNs;
};

struct MpiCall {
  static constexpr Tag kTag = Tag::MpiCall;
  std::uint64_t startNs, endNs, bytes;
  std::uint32_t name, thread;
};

} // namespace gpufeat::process_file
