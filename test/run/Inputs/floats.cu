// Single and double precision instructions and the math library.
#include "check.cuh"

#define ARITHMETIC(suffix, K)                                                  \
  BINARY("add" suffix, K);                                                     \
  BINARY("mul" suffix, K);                                                     \
  TERNARY("fma" suffix, K)
#define DIVISION(suffix, K)                                                    \
  BINARY("div" suffix, K);                                                     \
  UNARY("sqrt" suffix, K);                                                     \
  UNARY("rcp" suffix, K)
#define INTEGER(mode, type, K)                                                 \
  OP1("cvt" mode "i." type ".f32", K, F32);                                    \
  OP1("cvt" mode "i." type ".f64", K, F64);                                    \
  OP1("cvt" mode ".f32." type, F32, K)
#define ROUNDED(mode)                                                          \
  ARITHMETIC(mode ".f32", F32);                                                \
  ARITHMETIC(mode ".ftz.f32", F32);                                            \
  ARITHMETIC(mode ".f64", F64);                                                \
  DIVISION(mode ".f32", F32);                                                  \
  DIVISION(mode ".ftz.f32", F32);                                              \
  DIVISION(mode ".f64", F64);                                                  \
  BINARY("sub" mode ".f32", F32);                                              \
  BINARY("sub" mode ".f64", F64);                                              \
  INTEGER(mode, "s8", I32);                                                    \
  INTEGER(mode, "u8", I32);                                                    \
  INTEGER(mode, "s16", I16);                                                   \
  INTEGER(mode, "u16", I16);                                                   \
  INTEGER(mode, "s32", I32);                                                   \
  INTEGER(mode, "u32", I32);                                                   \
  INTEGER(mode, "s64", I64);                                                   \
  INTEGER(mode, "u64", I64);                                                   \
  OP1("cvt" mode ".f64.s64", F64, I64);                                        \
  OP1("cvt" mode ".f64.u64", F64, I64);                                        \
  OP1("cvt" mode ".f32.f64", F32, F64);                                        \
  OP1("cvt" mode ".ftz.f32.f64", F32, F64);                                    \
  OP1("cvt" mode "i.ftz.s32.f32", I32, F32);                                   \
  UNARY("cvt" mode "i.f32.f32", F32);                                          \
  UNARY("cvt" mode "i.f64.f64", F64)
ROUNDED(".rn");
ROUNDED(".rz");
ROUNDED(".rm");
ROUNDED(".rp");
ARITHMETIC(".rn.sat.f32", F32);
ARITHMETIC(".rz.ftz.sat.f32", F32);
TERNARY("mad.rn.f32", F32);
OP1("cvt.rn.f64.s32", F64, I32);
OP1("cvt.rn.f64.u32", F64, I32);
OP1("cvt.f64.f32", F64, F32);
OP1("cvt.ftz.f64.f32", F64, F32);
OP1("cvt.rn.sat.f32.f64", F32, F64);
UNARY("cvt.sat.f32.f32", F32);
UNARY("cvt.ftz.f32.f32", F32);
UNARY("cvt.rpi.ftz.f32.f32", F32);
UNARY("cvt.sat.f64.f64", F64);

#define EXTREMES(suffix, K)                                                    \
  BINARY("min" suffix, K);                                                     \
  BINARY("max" suffix, K)
#define SIGNS(type, K)                                                         \
  UNARY("abs." type, K);                                                       \
  UNARY("neg." type, K);                                                       \
  EXTREMES("." type, K);                                                       \
  COMPARISONS(type, K);                                                        \
  OP2("set.ltu.f32." type, F32, K, K)
SIGNS("f32", F32);
SIGNS("ftz.f32", F32);
SIGNS("f64", F64);
EXTREMES(".NaN.f32", F32);
EXTREMES(".xorsign.abs.f32", F32);
EXTREMES(".ftz.NaN.xorsign.abs.f32", F32);
BINARY("copysign.f32", F32);
BINARY("copysign.f64", F64);

#define TEST(op, K)                                                            \
  PTX(op, "{.reg .pred p;" op " p, %1; selp.b32 %0, 1, 0, p;}", I32, K, No, No)
#define TESTP(what)                                                            \
  TEST("testp." what ".f32", F32);                                             \
  TEST("testp." what ".f64", F64)
TESTP("finite");
TESTP("infinite");
TESTP("number");
TESTP("notanumber");
TESTP("normal");
TESTP("subnormal");

// Library functions whose results are exact.
#define EXACT1(fn)                                                             \
  CHECK(#fn "f", F32, F32, No, No, d = fn##f(a));                              \
  CHECK(#fn, F64, F64, No, No, d = fn(a))
#define EXACT2(fn)                                                             \
  CHECK(#fn "f", F32, F32, F32, No, d = fn##f(a, b));                          \
  CHECK(#fn, F64, F64, F64, No, d = fn(a, b))
EXACT1(round);
EXACT1(logb);
EXACT2(fmod);
EXACT2(remainder);
EXACT2(fdim);
EXACT2(nextafter);
CHECK("ldexpf", F32, F32, Count, No, d = ldexpf(a, int(b) - 36));
CHECK("frexp", F64, F64, No, No, int exponent; d = frexp(a, &exponent));

#define NEAR1(op, want, low, high, relative, absolute)                         \
  APPROX(op, F32, No, want, low, high, relative, absolute,                     \
         asm(op " %0, %1;" : "=f"(d) : "f"(a)))
#define NEAR2(op)                                                              \
  APPROX(op, F32, F32, a / b, -100, 100, 1e-6, 0,                              \
         asm(op " %0, %1, %2;" : "=f"(d) : "f"(a), "f"(b)))
#define APPROXIMATE(type)                                                      \
  NEAR1("ex2.approx." type, std::exp2(a), -30, 30, 1e-6, 0);                   \
  NEAR1("lg2.approx." type, std::log2(a), 0.01, 100, 1e-6, 1e-6);              \
  NEAR1("sin.approx." type, std::sin(a), -3, 3, 0, 2e-6);                      \
  NEAR1("cos.approx." type, std::cos(a), -3, 3, 0, 2e-6);                      \
  NEAR1("rcp.approx." type, 1 / a, -100, 100, 1e-6, 0);                        \
  NEAR1("rsqrt.approx." type, 1 / std::sqrt(a), 0.01, 100, 1e-6, 0);           \
  NEAR1("sqrt.approx." type, std::sqrt(a), 0, 100, 1e-6, 0);                   \
  NEAR2("div.approx." type);                                                   \
  NEAR2("div.full." type)
APPROXIMATE("f32");
APPROXIMATE("ftz.f32");
NEAR1("tanh.approx.f32", std::tanh(a), -5, 5, 1e-3, 0);
#define NEAR64(op, want)                                                       \
  APPROX(op, F64, No, want, 0.01, 100, 1e-5, 0,                                \
         asm(op " %0, %1;" : "=d"(d) : "d"(a)))
NEAR64("rcp.approx.ftz.f64", 1 / a);
NEAR64("rsqrt.approx.f64", 1 / std::sqrt(a));
NEAR64("rsqrt.approx.ftz.f64", 1 / std::sqrt(a));

// Library functions that may be built on approximate instructions.
#define LIBRARY(fn, B32, B64, arguments, low, high)                            \
  APPROX(#fn "f", F32, B32, std::fn arguments, low, high, 3e-6, 1e-6,          \
         d = fn##f arguments);                                                 \
  APPROX(#fn, F64, B64, std::fn arguments, low, high, 1e-14, 1e-14,            \
         d = fn arguments)
#define LIBRARY1(fn, low, high) LIBRARY(fn, No, No, (a), low, high)
#define LIBRARY2(fn, low, high) LIBRARY(fn, F32, F64, (a, b), low, high)
LIBRARY1(exp, -20, 20);
LIBRARY1(expm1, -2, 2);
LIBRARY1(log, 0.001, 1000);
LIBRARY1(log10, 0.001, 1000);
LIBRARY1(log1p, -0.9, 9);
LIBRARY1(sin, -10, 10);
LIBRARY1(cos, -1e12, 1e12);
LIBRARY1(tan, -10, 10);
LIBRARY1(asin, -1, 1);
LIBRARY1(acos, -1, 1);
LIBRARY1(sinh, -10, 10);
LIBRARY1(tanh, -5, 5);
LIBRARY1(asinh, -50, 50);
LIBRARY1(cbrt, -1000, 1000);
LIBRARY1(erf, -3, 3);
LIBRARY1(erfc, -3, 6);
LIBRARY1(lgamma, 0.1, 30);
LIBRARY1(tgamma, 0.1, 20);
LIBRARY2(pow, 0.1, 12);
LIBRARY2(atan2, -10, 10);
LIBRARY2(hypot, -100, 100);

int main() { runChecks(); }
