// The operations of a kernel program, and what their fields mean.
#pragma once

#include <cstdint>
#include <string_view>

namespace gpufeat {

// X(name, spelling, operands); -1 stands for any number of operands.
// clang-format off
#define GPUFEAT_OPERATIONS(X) \
  X(Constant, "const", 0)          /* immediate: the bits */ \
  X(Argument, "arg", 0)            /* immediate: parameter; size: offset */ \
  X(ArgumentAddress, "argaddr", 0) /* immediate: parameter */ \
  X(Variable, "var", 0)            /* immediate: variable */ \
  X(Register, "reg", 0)            /* immediate: SpecialRegister */ \
  X(Parameter, "param", 0)         /* immediate: operand of the call */ \
  X(Phi, "phi", -1)         /* one operand a predecessor, in block order */ \
  X(Work, "work", -1)       /* immediate: WorkKind; size: how much */ \
  X(Exact, "exact", -1)     /* immediate: into Program::exact; see below */ \
  X(Part, "part", 1)        /* immediate: byte of a load, result of a call */ \
  X(Copy, "copy", 1)        /* truncates, extends with zeros or casts */ \
  X(SignExtend, "sext", 1) \
  X(Index, "index", 2)      /* pointer + signed index * immediate */ \
  X(Add, "add", 2) X(Sub, "sub", 2) X(Mul, "mul", 2) \
  X(UMulHigh, "umulhi", 2) X(SMulHigh, "smulhi", 2) \
  X(UDiv, "udiv", 2) X(SDiv, "sdiv", 2) \
  X(URem, "urem", 2) X(SRem, "srem", 2) \
  X(Shl, "shl", 2) X(LShr, "lshr", 2) X(AShr, "ashr", 2) \
  X(And, "and", 2) X(Or, "or", 2) X(Xor, "xor", 2) \
  X(UMin, "umin", 2) X(UMax, "umax", 2) \
  X(SMin, "smin", 2) X(SMax, "smax", 2) \
  X(Abs, "abs", 1) \
  X(PopCount, "popc", 1) X(LeadingZeros, "clz", 1) X(Reverse, "brev", 1) \
  X(Permute, "prmt", 3) X(FunnelLeft, "fshl", 3) X(FunnelRight, "fshr", 3) \
  X(Compare, "cmp", 2)      /* immediate: Relation bits */ \
  X(Select, "select", 3) \
  X(FAdd, "fadd", 2) X(FSub, "fsub", 2) X(FMul, "fmul", 2) X(FDiv, "fdiv", 2) \
  X(Fma, "fma", 3) X(FMin, "fmin", 2) X(FMax, "fmax", 2) \
  X(Math, "math", 1)        /* immediate: MathFunction */ \
  X(Convert, "cvt", 1)      /* to or from a float; see Flag::Signed */ \
  X(Shuffle, "shfl", 3)     /* value, lane, clamp; immediate: ShuffleMode */ \
  X(Ballot, "ballot", 1) \
  X(Load, "load", -1)       /* address + immediate; size: bytes */ \
  X(Store, "store", -1)     /* likewise, then the values in order */ \
  X(Atomic, "atomic", -1)   /* likewise; a second value makes it a CAS */ \
  X(Texture, "tex", -1)     /* handle, then coordinates; size: bytes */ \
  X(Barrier, "barrier", -1) /* with an operand, gives the block's sum of it */ \
  X(Fence, "fence", 0)      /* immediate: FenceScope */ \
  X(Wait, "wait", 0)        /* for all but `immediate` groups of copies */ \
  X(Call, "call", -1)       /* immediate: function */ \
  X(Jump, "jump", 0)        /* immediate: block */ \
  X(Branch, "branch", 1)    /* to block `immediate` if true, else `size` */ \
  X(Return, "return", -1)   /* immediate: Leaving */
// clang-format on

enum class Op : std::uint8_t {
#define X(name, spelling, operands) name,
  GPUFEAT_OPERATIONS(X)
#undef X
};

// Some instructions of PTX are spelled out only as far as their time needs: a
// matrix product is so much `Work`, and a copy moves no data. An `Exact`
// precedes those, with the instruction's name and all its operands. Prediction
// passes over it. A run on real data carries it out, and gives its results to
// the instructions behind it that have an `exactResult`. Its size is 1 where it
// touches memory or orders accesses.

constexpr bool isTerminator(Op op) { return op >= Op::Jump; }
constexpr bool isAccess(Op op) { return op >= Op::Load && op <= Op::Texture; }

enum Flag : std::uint16_t {
  Signed = 1,       ///< The integer side of a conversion or comparison.
  Approximate = 2,  ///< A division or root that the hardware only estimates.
  Contractible = 4, ///< May fuse into a multiply-add.
  ReadOnly = 8,     ///< A load that no store of the kernel can alias.
  BypassL1 = 16,    ///< Volatile, or cached in L2 only.
  Async = 32,       ///< One side of a copy that no register takes part in.
  NoUnroll = 64,    ///< On a loop's backward jump.
  /// In the same bit: an atomic that each lane makes, as none sums it up.
  EachLane = NoUnroll,
  Counting = 128,   ///< An atomic that adds.
  InShared = 256,   ///< The instruction itself names shared memory.
  Free = 512,       ///< Only spells out the meaning of another instruction.
  Flushing = 1024,  ///< Treats subnormal numbers as zero.
  EarlyExit = 2048, ///< The branch of an `if` that only returns or continues.
  /// An access whose second operand gives each thread's bytes, which may be 0.
  Sized = 4096,
  /// A sized access of any length, which moves as whole warps' requests would.
  Bulk = 8192,
  /// A bulk access to a tile of a tensor. Its address is the tensor map's, and
  /// the tile's coordinates follow the bytes, which are 0 where unknown.
  Tiled = 16384,
  /// An access or a barrier that only stands for the time of an `Exact`.
  TimingOnly = 32768
};

/// The `size` of arithmetic on floats, and of a conversion to one.
enum class Rounding : std::uint8_t { Nearest, TowardZero, Down, Up, Count };

/// A thread may leave its function, the kernel, or end the launch in an error.
enum class Leaving : std::uint8_t { Return, Exit, Trap, Count };

/// The `size` of a bulk access: it moves like 32 lanes with so many bytes each.
constexpr unsigned kBulkLaneBytes = 16;
constexpr unsigned kMaxTensorRank = 5;

/// A comparison holds where the operands stand in one of the named relations.
enum Relation : std::uint8_t {
  Equal = 1,
  Greater = 2,
  Less = 4,
  Unordered = 8
};

enum class SpecialRegister : std::uint8_t {
  ThreadX,
  ThreadY,
  ThreadZ,
  BlockSizeX,
  BlockSizeY,
  BlockSizeZ,
  BlockX,
  BlockY,
  BlockZ,
  GridSizeX,
  GridSizeY,
  GridSizeZ,
  Lane,
  Warp,
  DynamicSharedBytes,
  Clock,
  ClusterSizeX,
  ClusterSizeY,
  ClusterSizeZ,
  Count
};

enum class MathFunction : std::uint8_t {
  Negate,
  Absolute,
  Saturate,
  Floor,
  Ceiling,
  Truncate,
  Nearest,
  Round,
  Reciprocal,
  Root,
  ReciprocalRoot,
  Exp2,
  Log2,
  Sine,
  Cosine,
  Tanh,
  Count
};

enum class ShuffleMode : std::uint8_t { Index, Up, Down, Butterfly, Count };

enum class FenceScope : std::uint8_t { Block, Device, System, Count };

/// Work whose cost is known and whose result is not worked out. The size counts
/// instructions, but for Tensor the flops of a warp, scaled to FP16's rate.
enum class WorkKind : std::uint8_t {
  Integer,
  Multiply,
  Half,
  HalfFma,
  Fp32,
  Special,
  Exchange,
  Tensor,
  External,   ///< A call of a function whose code is not at hand.
  Unmodelled, ///< The size is an index into Program::unmodelled.
  Expect,     ///< Tells a barrier how many bytes of copies to wait for.
  Sleep,      ///< Its operand is the nanoseconds.
  Count
};

} // namespace gpufeat
