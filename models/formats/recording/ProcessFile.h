// The file that the recorder, or the stand-in for CUDA, writes for one process:
// a line of JSON that names the format, then little-endian records, so that any
// prefix is readable.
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
  MpiCall,
  Outcome,
  Observation,
  Fault,
  Stopped,
  Computing
};
constexpr Tag kLastTag = Tag::Computing;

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

/// Tail: a kernel's mangled name, an MPI function's, or an `Outcome`'s text.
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

// Only the stand-in writes the rest. Its `Interval`s are as long as predicted,
// and begin above zero.

/// Precedes each `Kernel`, whose interval is the predicted time. A text is the
/// id of a `Name`, or 0 for none; a list is one text, with an item a line.
struct Outcome {
  static constexpr Tag kTag = Tag::Outcome;
  enum class Data : std::uint8_t { None, Real, Guessed };
  enum Flag : std::uint8_t {
    DataDependent = 1,
    NotComputed = 2,
    Skipped = 4,
    Cooperative = 8
  };

  std::uint64_t lowNs, highNs; ///< `highNs` is 0 for a lower bound.
  std::uint32_t limit, unmodelled, notes;
  Data data;
  std::uint8_t flags;
  std::uint16_t coldPerMille; ///< Of what it reads, what L2 no longer held.
};

/// Of the last `Kernel`. Tail: the bytes of `Hints::observation`.
struct Observation {
  static constexpr Tag kTag = Tag::Observation;
  static constexpr std::uint32_t kMaxBytes = 60 << 20;
  std::uint32_t call;
};

/// A launch ended in an error, which the program was told; it has no `Kernel`,
/// and a `NotStarted` if it had `Arguments`. Or it ran but could not be
/// computed. Tail: one line with the kernel, the place and the cause.
struct Fault {
  static constexpr Tag kTag = Tag::Fault;
  std::uint32_t call;
};

/// The stand-in ended the program. Tail: one line with the cause, and for
/// `Unsupported` the remedy too.
struct Stopped {
  static constexpr Tag kTag = Tag::Stopped;
  enum class Reason : std::uint32_t {
    Budget,      ///< It would have read results that the budget left out.
    NotComputed, ///< Or results of a kernel that cannot be computed.
    Unsupported  ///< A call, a library, or a kernel without PTX.
  };
  Reason reason;
};

/// How much of its budget the process has spent. The last one counts.
struct Computing {
  static constexpr Tag kTag = Tag::Computing;
  std::uint64_t milliseconds;
};

} // namespace gpufeat::process_file
