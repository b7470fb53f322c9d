// Shared by the conformance programs. A check prints one line: its name and a
// hash of its results, or PASS/FAIL where the results are approximate. With
// CHECK_VERBOSE set, indented lines give the inputs and results in hex.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <map>
#include <string>
#include <vector>

using U8 = unsigned char;
using U16 = unsigned short;
using U32 = unsigned;
using U64 = unsigned long long;
using S64 = long long;

#define MUST(...) must((__VA_ARGS__), #__VA_ARGS__)
inline void must(cudaError_t error, const char *what) {
  if (error == cudaSuccess)
    return;
  std::printf("%s ERROR %s\n", what, cudaGetErrorName(error));
  std::exit(1);
}

inline void finish(const std::string &name) {
  must(cudaGetLastError(), name.c_str());
  must(cudaDeviceSynchronize(), name.c_str());
}

// A fixed pseudo-random function.
__host__ __device__ inline U32 mix(U32 x) {
  x = (x + 0x9e3779b9U) * 0x7feb352dU;
  x = (x ^ x >> 15) * 0x846ca68bU;
  return x ^ x >> 16;
}

template <class T> __host__ __device__ U64 toBits(T value) {
  U64 bits = 0;
  memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T> __host__ __device__ T fromBits(U64 bits) {
  T value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

__device__ inline U32 sharedAddress(const void *pointer) {
  return __cvta_generic_to_shared(pointer);
}

// Waits for a phase of an mbarrier. Gives up in the end, so as never to hang.
__device__ inline bool waitForPhase(U64 *barrier, U32 parity) {
  U32 done = 0;
  for (int tries = 0; !done && tries < 1 << 22; ++tries)
    asm volatile("{.reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], "
                 "%2; selp.b32 %0, 1, 0, p;}"
                 : "=r"(done)
                 : "r"(sharedAddress(barrier)), "r"(parity)
                 : "memory");
  return done;
}

template <class T>
void dump(const std::string &label, const std::vector<T> &values) {
  if (!std::getenv("CHECK_VERBOSE"))
    return;
  for (size_t i = 0; i < values.size(); ++i) {
    if (i % 32 == 0)
      std::printf("%s  %s[%zu]", i ? "\n" : "", label.c_str(), i);
    std::printf(" %llx", toBits(values[i]));
  }
  std::printf("\n");
}

template <class T>
void printHash(const std::string &name, const std::vector<T> &values) {
  U32 hash = 0;
  for (const T &value : values)
    hash = mix(mix(hash ^ U32(toBits(value))) ^ U32(toBits(value) >> 32));
  std::printf("%s %08x\n", name.c_str(), hash);
  std::fflush(stdout);
}

template <class T>
void report(const std::string &name, const std::vector<T> &values) {
  printHash(name, values);
  dump("d", values);
}

// An array in device memory, zero unless given values.
template <class T> struct Buffer {
  explicit Buffer(const std::vector<T> &values) : size(values.size()) {
    MUST(cudaMalloc(&data, size * sizeof(T)));
    MUST(cudaMemcpy(data, values.data(), size * sizeof(T),
                    cudaMemcpyHostToDevice));
    MUST(cudaDeviceSynchronize());
  }
  explicit Buffer(size_t count) : Buffer(std::vector<T>(count)) {}
  Buffer(const Buffer &) = delete;
  ~Buffer() { cudaFree(data); }
  std::vector<T> read(const std::string &name) const {
    finish(name);
    std::vector<T> values(size);
    MUST(cudaMemcpy(values.data(), data, size * sizeof(T),
                    cudaMemcpyDeviceToHost));
    return values;
  }
  void report(const std::string &name) const { ::report(name, read(name)); }
  T *data = nullptr;
  size_t size;
};

inline std::vector<U32> randomWords(size_t count) {
  std::vector<U32> words(count);
  for (size_t i = 0; i < count; ++i)
    words[i] = mix(i);
  return words;
}

// What an operand holds. Count is a shift or bit position up to 71, H and B are
// f16 and bf16, H2 and B2 are pairs of them, and No is an unused operand.
enum class Kind { No, Count, I16, I32, I64, F32, F64, H, H2, B, B2 };

// Each kind's C++ type and inline-assembly constraint.
template <Kind> struct Storage {
  using Type = U32;
};
template <> struct Storage<Kind::I16> {
  using Type = U16;
};
template <> struct Storage<Kind::H> {
  using Type = U16;
};
template <> struct Storage<Kind::B> {
  using Type = U16;
};
template <> struct Storage<Kind::I64> {
  using Type = U64;
};
template <> struct Storage<Kind::F32> {
  using Type = float;
};
template <> struct Storage<Kind::F64> {
  using Type = double;
};
#define TYPE(K) Storage<Kind::K>::Type
#define REG_No "r"
#define REG_Count "r"
#define REG_I16 "h"
#define REG_I32 "r"
#define REG_I64 "l"
#define REG_F32 "f"
#define REG_F64 "d"
#define REG_H "h"
#define REG_H2 "r"
#define REG_B "h"
#define REG_B2 "r"

// The first kCrossed rows pair the first kEdges edge values with each other.
constexpr U32 kRows = 512, kEdges = 18, kCrossed = kEdges * kEdges;

// An edge value of a floating-point format, or past them a random value.
inline U64 floatValue(int exponentBits, int fractionBits, U32 index,
                      U64 random) {
  const U64 unit = 1ULL << fractionBits, sign = unit << exponentBits;
  const U64 infinity = sign - unit, one = (sign >> 1) - unit;
  const auto power = [&](S64 n) {
    return U64(std::clamp<S64>(one + n * unit, 0, infinity));
  };
  std::vector<U64> edges = {0,
                            sign,
                            one,
                            sign | one,
                            infinity,
                            sign | infinity,
                            infinity | unit / 2,
                            1,
                            sign | (unit - 1),
                            unit,
                            infinity - 1,
                            sign | (infinity - 1),
                            one + 1,
                            one - 1,
                            power(-1),
                            power(-fractionBits - 1),
                            one + unit / 2,
                            sign | (power(1) + unit / 4)};
  // The limits of the integer types and of the narrower floating-point types.
  for (int n :
       {7, 8, 15, 16, 31, 32, 63, 64, 128, -10, -14, -17, -25, -126, -150})
    edges.insert(edges.end(),
                 {power(n), sign | power(n), power(n) ? power(n) - 1 : 2,
                  sign | (power(n) + 1)});
  // Values halfway between two neighbours of a narrower type.
  for (int bit : {3, 4, 8, 11, 24})
    edges.insert(edges.end(), {one + (unit >> bit), one + 3 * (unit >> bit),
                               sign | (one + (unit >> bit) + 1)});
  if (index < edges.size())
    return edges[index];
  if (index % 4 == 0)
    return random & (sign | (sign - 1));
  const int spread = index % 4 == 1 && exponentBits > 5 ? 40 : 6;
  return power(S64(mix(random) % (2 * spread)) - spread) |
         (random & (sign | (unit - 1)));
}

inline U64 integerValue(int width, U32 index, U64 random) {
  const U64 all = ~0ULL >> (64 - width), top = all / 2 + 1,
            half = 1ULL << width / 2;
  const U64 edges[] = {0,
                       1,
                       all,
                       2,
                       all - 1,
                       top,
                       top - 1,
                       top + 1,
                       half,
                       half - 1,
                       half / 2,
                       0x7f,
                       0x80,
                       0xffffff,
                       0x800000,
                       all / 255 * 0x80,
                       all / 255 * 0x7f,
                       all / 3};
  if (index < kEdges)
    return edges[index] & all;
  const U64 value =
      random >> (index % 2 ? 0 : 64 - width + mix(random) % width);
  return (index % 4 == 2 ? ~value : value) & all;
}

// Column 0 to 2 are the operands a, b and c; column 3 is a lone operand.
inline U64 operand(Kind kind, U32 column, U32 row) {
  const U32 seed = row * 8 + column * 2;
  const U64 random = U64(mix(seed)) << 32 | mix(seed + 1);
  const U32 crossed[] = {row / kEdges, row % kEdges, mix(seed) % kEdges, row};
  const U32 index = row < kCrossed ? crossed[column] : mix(~seed) % 512;
  const U32 upper =
      index < kEdges ? (index * 5 + column + 1) % kEdges : index + 1;
  switch (kind) {
  case Kind::No:
    return 0;
  case Kind::Count:
    return row % 3 ? random % 72 : random % 9 * 8;
  case Kind::I16:
    return integerValue(16, index, random);
  case Kind::I32:
    return integerValue(32, index, random);
  case Kind::I64:
    return integerValue(64, index, random);
  case Kind::F32:
    return floatValue(8, 23, index, random);
  case Kind::F64:
    return floatValue(11, 52, index, random);
  case Kind::H:
    return floatValue(5, 10, index, random);
  case Kind::B:
    return floatValue(8, 7, index, random);
  case Kind::H2:
    return floatValue(5, 10, index, random) |
           floatValue(5, 10, upper, random >> 32) << 16;
  case Kind::B2:
    return floatValue(8, 7, index, random) |
           floatValue(8, 7, upper, random >> 32) << 16;
  }
  return 0;
}

// Maps every NaN to one value.
inline U64 canonical(Kind kind, U64 bits) {
  const auto one = [](U64 x, U64 magnitude, U64 infinity) {
    return (x & magnitude) > infinity ? magnitude : x;
  };
  if (kind == Kind::F32)
    return one(bits, 0x7fffffff, 0x7f800000);
  if (kind == Kind::F64)
    return one(bits, ~0ULL >> 1, 0x7ffULL << 52);
  if (kind < Kind::H)
    return bits;
  const U64 infinity = kind < Kind::B ? 0x7c00 : 0x7f80;
  return one(bits & 0xffff, 0x7fff, infinity) |
         one(bits >> 16, 0x7fff, infinity) << 16;
}

struct Check {
  const char *name;
  void (*kernel)(const U64 *, U64 *);
  Kind result, operands[3];
  // An approximate check draws its operands from [low, high].
  double (*reference)(double, double) = nullptr;
  double low = 0, high = 0, relative = 0, absolute = 0;
};

inline std::vector<Check> &checks() {
  static std::vector<Check> all;
  return all;
}

inline bool enrol(const Check &check) {
  checks().push_back(check);
  return true;
}

inline void runExact(const Check &check) {
  static std::map<std::string, std::vector<U64>> columns;
  std::vector<U64> inputs;
  std::string labels;
  for (U32 i = 0; i < 3; ++i) {
    const U32 column = check.operands[1] == Kind::No ? 3 : i;
    const std::string label =
        "input" + std::to_string(int(check.operands[i])) + "abcu"[column];
    std::vector<U64> &values = columns[label];
    if (values.empty()) {
      for (U32 row = 0; row < kRows; ++row)
        values.push_back(operand(check.operands[i], column, row));
      dump(label, values);
    }
    inputs.insert(inputs.end(), values.begin(), values.end());
    labels += " " + label;
  }
  const Buffer<U64> in(inputs), out(kRows);
  check.kernel<<<kRows / 128, 128>>>(in.data, out.data);
  const std::vector<U64> raw = out.read(check.name);
  std::vector<U64> results = raw;
  for (U64 &bits : results)
    bits = canonical(check.result, bits);
  printHash(check.name, results);
  if (std::getenv("CHECK_VERBOSE"))
    std::printf("  from%s\n", labels.c_str());
  dump("d", raw);
}

inline void runApproximate(const Check &check) {
  constexpr U32 kCount = 128;
  const bool wide = check.result == Kind::F64;
  const auto value = [&](U64 bits) {
    return wide ? fromBits<double>(bits) : fromBits<float>(bits);
  };
  std::vector<U64> inputs(3 * kRows);
  for (U32 i = 0; i < 2 * kRows; ++i) {
    const double x = check.low + (check.high - check.low) * (mix(i) / 0x1p32);
    inputs[i] = wide ? toBits(x) : toBits(float(x));
  }
  const Buffer<U64> in(inputs), out(kCount);
  check.kernel<<<1, kCount>>>(in.data, out.data);
  const std::vector<U64> results = out.read(check.name);
  bool pass = true;
  for (U32 i = 0; i < kCount; ++i) {
    const double want =
        check.reference(value(inputs[i]), value(inputs[kRows + i]));
    pass &= std::abs(value(results[i]) - want) <=
            check.absolute + check.relative * std::abs(want);
  }
  std::printf("%s %s\n", check.name, pass ? "PASS" : "FAIL");
  dump("a", std::vector<U64>(&inputs[0], &inputs[kCount]));
  if (check.operands[1] != Kind::No)
    dump("b", std::vector<U64>(&inputs[kRows], &inputs[kRows + kCount]));
  dump("d", results);
}

inline void runChecks() {
  for (const Check &check : checks())
    (check.reference ? runApproximate : runExact)(check);
}

#define PASTE(x, y) x##y
#define LIST(...) __VA_ARGS__
#define DEFINE_CHECK(id, name, D, A, B, C, extra, ...)                         \
  __global__ void PASTE(check, id)(const U64 *in, U64 *out) {                  \
    [[maybe_unused]] const U32 t = threadIdx.x, lane = t % 32;                 \
    const U32 row = blockIdx.x * blockDim.x + t;                               \
    [[maybe_unused]] auto a = fromBits<TYPE(A)>(in[row]);                      \
    [[maybe_unused]] auto b = fromBits<TYPE(B)>(in[kRows + row]);              \
    [[maybe_unused]] auto c = fromBits<TYPE(C)>(in[2 * kRows + row]);          \
    TYPE(D) d = 0;                                                             \
    __VA_ARGS__;                                                               \
    out[row] = toBits(d);                                                      \
  }                                                                            \
  const bool PASTE(enrolled, id) = enrol({name,                                \
                                          PASTE(check, id),                    \
                                          Kind::D,                             \
                                          {Kind::A, Kind::B, Kind::C},         \
                                          LIST extra})

// A kernel of four blocks of 128 threads whose statements compute d from a, b
// and c, which have the kinds D, A, B and C.
#define CHECK(name, D, A, B, C, ...)                                           \
  DEFINE_CHECK(__COUNTER__, name, D, A, B, C, (), __VA_ARGS__)

// The same for PTX text, in which %0 to %3 are d, a, b and c.
#define PTX(name, text, D, A, B, C)                                            \
  CHECK(name, D, A, B, C,                                                      \
        asm volatile(text : "+" REG_##D(d) : REG_##A(a), REG_##B(b),           \
                     REG_##C(c) : "memory"))
#define OP1(op, D, A) PTX(op, op " %0, %1;", D, A, No, No)
#define OP2(op, D, A, B) PTX(op, op " %0, %1, %2;", D, A, B, No)
#define OP3(op, D, A, B, C) PTX(op, op " %0, %1, %2, %3;", D, A, B, C)
#define UNARY(op, K) OP1(op, K, K)
#define BINARY(op, K) OP2(op, K, K, K)
#define TERNARY(op, K) OP3(op, K, K, K, K)

// Compares d with the host's value of `want`, an expression in a and b.
#define APPROX(name, K, B, want, low, high, relative, absolute, ...)           \
  DEFINE_CHECK(                                                                \
      __COUNTER__, name, K, K, B, No,                                          \
      ([](double a, [[maybe_unused]] double b) -> double { return want; },     \
       low, high, relative, absolute),                                         \
      __VA_ARGS__)

// One bit of d for each floating-point comparison.
#define COMPARE_BIT(op)                                                        \
  "setp." op " p, %1, %2; shl.b32 %0, %0, 1; @p or.b32 %0, %0, 1;"
#define COMPARISONS(type, K)                                                   \
  PTX("setp.*." type,                                                          \
      "{.reg .pred p;" COMPARE_BIT("eq." type) COMPARE_BIT("ne." type)         \
          COMPARE_BIT("lt." type) COMPARE_BIT("le." type)                      \
              COMPARE_BIT("gt." type) COMPARE_BIT("ge." type)                  \
                  COMPARE_BIT("equ." type) COMPARE_BIT("neu." type)            \
                      COMPARE_BIT("ltu." type) COMPARE_BIT("leu." type)        \
                          COMPARE_BIT("gtu." type) COMPARE_BIT("geu." type)    \
                              COMPARE_BIT("num." type)                         \
                                  COMPARE_BIT("nan." type) "}",                \
      I32, K, K, No)
