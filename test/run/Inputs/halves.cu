// Instructions on f16, bf16, tf32 and 8-bit floating-point values.
#include "check.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define ARITHMETIC(suffix, K)                                                  \
  BINARY("add.rn." suffix, K);                                                 \
  BINARY("sub.rn." suffix, K);                                                 \
  BINARY("mul.rn." suffix, K);                                                 \
  TERNARY("fma.rn." suffix, K)
#define EXTREMES(suffix, K)                                                    \
  BINARY("min." suffix, K);                                                    \
  BINARY("max." suffix, K)
#define COMMON(type, K)                                                        \
  ARITHMETIC(type, K);                                                         \
  TERNARY("fma.rn.relu." type, K);                                             \
  UNARY("abs." type, K);                                                       \
  UNARY("neg." type, K);                                                       \
  EXTREMES(type, K);                                                           \
  EXTREMES("NaN." type, K);                                                    \
  EXTREMES("xorsign.abs." type, K);                                            \
  EXTREMES("NaN.xorsign.abs." type, K);                                        \
  BINARY("set.lt." type "." type, K);                                          \
  OP2("set.geu.u32." type, I32, K, K)
#define FLUSHED(type, K)                                                       \
  ARITHMETIC("ftz." type, K);                                                  \
  ARITHMETIC("sat." type, K);                                                  \
  EXTREMES("ftz." type, K);                                                    \
  UNARY("abs.ftz." type, K);                                                   \
  UNARY("neg.ftz." type, K)
#define PAIRS(op, K)                                                           \
  PTX(op,                                                                      \
      "{.reg .pred p, q;" op                                                   \
      " p|q, %1, %2; selp.b32 %0, 1, 0, p; @q add.u32 %0, %0, 2;}",            \
      I32, K, K, No)
COMMON("f16", H);
COMMON("f16x2", H2);
COMMON("bf16x2", B2);
FLUSHED("f16", H);
FLUSHED("f16x2", H2);
ARITHMETIC("bf16", B);
TERNARY("fma.rn.relu.bf16", B);
UNARY("abs.bf16", B);
UNARY("neg.bf16", B);
EXTREMES("bf16", B);
EXTREMES("NaN.bf16", B);
EXTREMES("xorsign.abs.bf16", B);
COMPARISONS("f16", H);
COMPARISONS("ftz.f16", H);
COMPARISONS("bf16", B);
PAIRS("setp.le.f16x2", H2);
PAIRS("setp.neu.f16x2", H2);
PAIRS("setp.gt.bf16x2", B2);
PAIRS("setp.nan.bf16x2", B2);

#define INTEGER(mode, type, K, integer, I)                                     \
  OP1("cvt." mode "." type "." integer, K, I);                                 \
  OP1("cvt." mode "i." integer "." type, I, K)
#define ROUNDED(mode, type, K)                                                 \
  OP1("cvt." mode "." type ".f32", K, F32);                                    \
  OP1("cvt." mode "." type ".f64", K, F64);                                    \
  UNARY("cvt." mode "i." type "." type, K);                                    \
  INTEGER(mode, type, K, "s16", I16);                                          \
  INTEGER(mode, type, K, "u16", I16);                                          \
  INTEGER(mode, type, K, "s32", I32);                                          \
  INTEGER(mode, type, K, "u32", I32);                                          \
  INTEGER(mode, type, K, "s64", I64);                                          \
  INTEGER(mode, type, K, "u64", I64)
#define PACKED(mode, type, K)                                                  \
  OP1("cvt." mode "." type ".f32", K, F32);                                    \
  OP2("cvt." mode "." type "x2.f32", K##2, F32, F32)
#define CONVERSIONS(type, K)                                                   \
  ROUNDED("rn", type, K);                                                      \
  ROUNDED("rz", type, K);                                                      \
  ROUNDED("rm", type, K);                                                      \
  ROUNDED("rp", type, K);                                                      \
  OP1("cvt.f32." type, F32, K);                                                \
  OP1("cvt.f64." type, F64, K);                                                \
  OP2("cvt.rn." type "x2.f32", K##2, F32, F32);                                \
  OP2("cvt.rz." type "x2.f32", K##2, F32, F32);                                \
  PACKED("rn.relu", type, K);                                                  \
  PACKED("rn.satfinite", type, K);                                             \
  PACKED("rz.relu.satfinite", type, K)
CONVERSIONS("f16", H);
CONVERSIONS("bf16", B);
OP1("cvt.rn.sat.f16.f32", H, F32);
OP1("cvt.rp.ftz.f16.f32", H, F32);
OP1("cvt.rn.f16.bf16", H, B);
OP1("cvt.rn.bf16.f16", B, H);

#define TF32(op)                                                               \
  CHECK(op, F32, F32, No, No, U32 bits;                                        \
        asm(op " %0, %1;" : "=r"(bits) : "f"(a)); d = __uint_as_float(bits))
TF32("cvt.rna.tf32.f32");
TF32("cvt.rna.satfinite.tf32.f32");
TF32("cvt.rn.tf32.f32");
TF32("cvt.rz.tf32.f32");
TF32("cvt.rn.relu.tf32.f32");

// A conversion to 8 bits gives one fixed NaN. Widening sees every byte value.
#define FP8(relu, type)                                                        \
  OP2("cvt.rn.satfinite." relu type ".f32", I16, F32, F32);                    \
  OP1("cvt.rn.satfinite." relu type ".f16x2", I16, H2);                        \
  CHECK("cvt.rn." relu "f16x2." type, H2, No, No, No,                          \
        asm("cvt.rn." relu "f16x2." type                                       \
            " %0, %1;" : "=r"(d) : "h"(U16(row % 256 | mix(row) << 8))))
FP8("", "e4m3x2");
FP8("", "e5m2x2");
FP8("relu.", "e4m3x2");
FP8("relu.", "e5m2x2");

// The tolerances cover the rounding of the operand as well.
#define NEAR(op, type, want, relative)                                         \
  APPROX(op "." type, F32, No, want, -2, 2, relative, 1e-3,                    \
         asm("{.reg .b16 x; cvt.rn." type ".f32 x, %1;" op "." type            \
             " x, x; cvt.f32." type " %0, x;}" : "=f"(d) : "f"(a)));           \
  APPROX(op "." type "x2", F32, No, want, -2, 2, relative, 1e-3,               \
         asm("{.reg .b16 x, y; .reg .b32 z; cvt.rn." type                      \
             "x2.f32 z, %1, %2;" op "." type                                   \
             "x2 z, z; mov.b32 {x, y}, z; cvt.f32." type                       \
             " %0, y;}" : "=f"(d) : "f"(a),                                    \
             "f"(-a)))
NEAR("ex2.approx", "f16", std::exp2(a), 4e-3);
NEAR("ex2.approx.ftz", "bf16", std::exp2(a), 3e-2);
NEAR("tanh.approx", "f16", std::tanh(a), 4e-3);
NEAR("tanh.approx", "bf16", std::tanh(a), 3e-2);

#define LIBRARY(fn, want)                                                      \
  APPROX(#fn " f16", F32, No, want, 0.1, 3, 4e-3, 4e-3, d = fn(__half(a)));    \
  APPROX(#fn " bf16", F32, No, want, 0.1, 3, 3e-2, 3e-2,                       \
         d = fn(__nv_bfloat16(a)))
LIBRARY(hexp, std::exp(a));
LIBRARY(hlog, std::log(a));
LIBRARY(hsin, std::sin(a));
LIBRARY(hsqrt, std::sqrt(a));
LIBRARY(hrcp, 1 / a);
APPROX("__hdiv", F32, F32, a / b, 0.1, 3, 4e-3, 0,
       d = __hdiv(__half(a), __half(b)));

int main() { runChecks(); }
