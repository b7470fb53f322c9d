// Integer and bit instructions.
#include "check.cuh"

// The divisor is never zero, and the quotient never overflows.
#define DIVIDE(op, K)                                                          \
  CHECK(op, K, K, K, No,                                                       \
        if (b == 0 || (b == TYPE(K)(-1) && TYPE(K)(a << 1) == 0)) b = 3;       \
        asm(op " %0, %1, %2;" : "=" REG_##K(d) : REG_##K(a), REG_##K(b)))
#define ARITHMETIC(type, K)                                                    \
  BINARY("add." type, K);                                                      \
  BINARY("sub." type, K);                                                      \
  BINARY("mul.lo." type, K);                                                   \
  BINARY("mul.hi." type, K);                                                   \
  TERNARY("mad.lo." type, K);                                                  \
  TERNARY("mad.hi." type, K);                                                  \
  TERNARY("sad." type, K);                                                     \
  BINARY("min." type, K);                                                      \
  BINARY("max." type, K);                                                      \
  DIVIDE("div." type, K);                                                      \
  DIVIDE("rem." type, K);                                                      \
  OP2("shr." type, K, K, Count);                                               \
  PTX("setp.*." type,                                                          \
      "{.reg .pred p;" COMPARE_BIT("eq." type) COMPARE_BIT("ne." type)         \
          COMPARE_BIT("lt." type) COMPARE_BIT("le." type)                      \
              COMPARE_BIT("gt." type) COMPARE_BIT("ge." type) "}",             \
      I32, K, K, No)
#define WIDTH(n)                                                               \
  ARITHMETIC("s" #n, I##n);                                                    \
  ARITHMETIC("u" #n, I##n);                                                    \
  UNARY("abs.s" #n, I##n);                                                     \
  UNARY("neg.s" #n, I##n);                                                     \
  UNARY("not.b" #n, I##n);                                                     \
  UNARY("cnot.b" #n, I##n);                                                    \
  BINARY("and.b" #n, I##n);                                                    \
  BINARY("or.b" #n, I##n);                                                     \
  BINARY("xor.b" #n, I##n);                                                    \
  OP2("shl.b" #n, I##n, I##n, Count)
WIDTH(16);
WIDTH(32);
WIDTH(64);

#define BITS(n)                                                                \
  OP1("popc.b" #n, I32, I##n);                                                 \
  OP1("clz.b" #n, I32, I##n);                                                  \
  UNARY("brev.b" #n, I##n);                                                    \
  PTX("bfi.b" #n,                                                              \
      "{.reg .b32 x; mul.lo.u32 x, %3, 5; rem.u32 x, x, 67; bfi.b" #n          \
      " %0, %1, %2, %3, x;}",                                                  \
      I##n, I##n, I##n, Count);                                                \
  PTX("shl.b" #n " far", "shl.b" #n " %0, %1, %2;", I##n, I##n, I32, No);      \
  PTX("shr.s" #n " far", "shr.s" #n " %0, %1, %2;", I##n, I##n, I32, No)
BITS(32);
BITS(64);

// The carry chains fold the upper word and the last carry into the result.
#define CHAIN(first, second, type, K)                                          \
  PTX(first "." type " chain",                                                 \
      "{.reg ." type " x, y;" first ".cc." type " %0, %1, %2;" second          \
      ".cc." type " x, %3, %1;" second "." type " y, 0, 0; mad.lo." type       \
      " %0, x, 3, %0; mad.lo." type " %0, y, 77, %0;}",                        \
      K, K, K, K)
#define FIELDS(type, K)                                                        \
  OP1("bfind." type, I32, K);                                                  \
  OP1("bfind.shiftamt." type, I32, K);                                         \
  OP3("bfe." type, K, K, Count, Count);                                        \
  CHAIN("add", "addc", type, K);                                               \
  CHAIN("sub", "subc", type, K);                                               \
  PTX("mad.cc." type " chain",                                                 \
      "{.reg ." type " x, y; mad.lo.cc." type                                  \
      " %0, %1, %2, %3; madc.hi.cc." type " x, %1, %2, %3;"                    \
      "madc.lo." type " y, %1, %3, %2; mad.lo." type                           \
      " %0, x, 3, %0; mad.lo." type " %0, y, 77, %0;}",                        \
      K, K, K, K)
#define SIGNEDNESS(s)                                                          \
  FIELDS(s "32", I32);                                                         \
  FIELDS(s "64", I64);                                                         \
  OP2("mul.wide." s "16", I32, I16, I16);                                      \
  OP2("mul.wide." s "32", I64, I32, I32);                                      \
  OP3("mad.wide." s "16", I32, I16, I16, I32);                                 \
  OP3("mad.wide." s "32", I64, I32, I32, I64);                                 \
  BINARY("mul24.lo." s "32", I32);                                             \
  BINARY("mul24.hi." s "32", I32);                                             \
  TERNARY("mad24.lo." s "32", I32);                                            \
  TERNARY("mad24.hi." s "32", I32);                                            \
  BINARY("add." s "16x2", I32);                                                \
  BINARY("min." s "16x2", I32);                                                \
  BINARY("max." s "16x2", I32);                                                \
  OP2("szext.clamp." s "32", I32, I32, Count);                                 \
  OP2("szext.wrap." s "32", I32, I32, Count);                                  \
  TERNARY("dp4a." s "32.s32", I32);                                            \
  TERNARY("dp4a." s "32.u32", I32);                                            \
  TERNARY("dp2a.lo." s "32.s32", I32);                                         \
  TERNARY("dp2a.hi." s "32.u32", I32);                                         \
  BINARY("set.lt.u32." s "32", I32);                                           \
  OP2("set.ge.f32." s "64", F32, I64, I64);                                    \
  BINARY("cvt.pack.sat." s "16.s32", I32);                                     \
  TERNARY("cvt.pack.sat." s "8.s32.b32", I32);                                 \
  TERNARY("cvt.pack.sat." s "4.s32.b32", I32);                                 \
  TERNARY("cvt.pack.sat." s "2.s32.b32", I32);                                 \
  UNARY("cvt.s32." s "8", I32);                                                \
  OP1("cvt.u32." s "16", I32, I16);                                            \
  OP1("cvt.u64." s "32", I64, I32);                                            \
  OP1("cvt." s "16.u64", I16, I64);                                            \
  UNARY("cvt." s "8.s32", I32);                                                \
  UNARY("cvt.sat.s8." s "32", I32);                                            \
  UNARY("cvt.sat.u8." s "32", I32);                                            \
  OP1("cvt.sat.s16." s "32", I16, I32);                                        \
  OP1("cvt.sat.u16." s "32", I16, I32);                                        \
  OP1("cvt.sat.s32." s "64", I32, I64);                                        \
  OP1("cvt.sat.u32." s "64", I32, I64)
SIGNEDNESS("s");
SIGNEDNESS("u");

UNARY("cvt.sat.u32.s32", I32);
UNARY("cvt.sat.s32.u32", I32);
UNARY("cvt.sat.u64.s64", I64);
UNARY("cvt.sat.s64.u64", I64);
OP1("cvt.sat.u64.s32", I64, I32);
BINARY("add.sat.s32", I32);
BINARY("sub.sat.s32", I32);
TERNARY("mad.hi.sat.s32", I32);
TERNARY("mad24.hi.sat.s32", I32);
BINARY("min.relu.s32", I32);
BINARY("max.relu.s32", I32);
BINARY("min.relu.s16x2", I32);
BINARY("max.relu.s16x2", I32);
OP2("bmsk.clamp.b32", I32, Count, Count);
OP2("bmsk.wrap.b32", I32, Count, Count);
CHECK("fns.b32", I32, I32, Count, Count, d = __fns(a, b % 32, int(c % 15) - 7));
OP3("shf.l.clamp.b32", I32, I32, I32, Count);
OP3("shf.l.wrap.b32", I32, I32, I32, Count);
OP3("shf.r.clamp.b32", I32, I32, I32, Count);
OP3("shf.r.wrap.b32", I32, I32, I32, Count);
TERNARY("prmt.b32", I32);
TERNARY("prmt.b32.f4e", I32);
TERNARY("prmt.b32.b4e", I32);
TERNARY("prmt.b32.rc8", I32);
TERNARY("prmt.b32.ecl", I32);
TERNARY("prmt.b32.ecr", I32);
TERNARY("prmt.b32.rc16", I32);
TERNARY("slct.u32.s32", I32);
OP3("slct.u64.f32", I64, I64, I64, F32);
OP3("slct.ftz.u32.f32", I32, I32, I32, F32);
PTX("setp.lt.xor.s32 p|q",
    "{.reg .pred p, q, r; setp.gt.s32 r, %3, 0; setp.lt.xor.s32 p|q, %1, %2, "
    "!r; selp.b32 %0, 1, 0, p; @q add.u32 %0, %0, 2;}",
    I32, I32, I32, I32);

#define LOP3(table)                                                            \
  PTX("lop3.b32 " #table, "lop3.b32 %0, %1, %2, %3, " #table ";", I32, I32,    \
      I32, I32)
LOP3(0x96);
LOP3(0xe8);
LOP3(0xca);
LOP3(0x1b);

#define CALL1(f) CHECK(#f, I32, I32, No, No, d = f(a))
#define CALL2(f) CHECK(#f, I32, I32, I32, No, d = f(a, b))
#define CALL3(f) CHECK(#f, I32, I32, I32, I32, d = f(a, b, c))
#define VIDEO(n)                                                               \
  CALL1(__vabs##n);                                                            \
  CALL1(__vabsss##n);                                                          \
  CALL1(__vneg##n);                                                            \
  CALL1(__vnegss##n);                                                          \
  CALL2(__vadd##n);                                                            \
  CALL2(__vaddss##n);                                                          \
  CALL2(__vaddus##n);                                                          \
  CALL2(__vsub##n);                                                            \
  CALL2(__vsubss##n);                                                          \
  CALL2(__vsubus##n);                                                          \
  CALL2(__vabsdiffs##n);                                                       \
  CALL2(__vabsdiffu##n);                                                       \
  CALL2(__vavgs##n);                                                           \
  CALL2(__vavgu##n);                                                           \
  CALL2(__vhaddu##n);                                                          \
  CALL2(__vcmpeq##n);                                                          \
  CALL2(__vcmpne##n);                                                          \
  CALL2(__vcmpgts##n);                                                         \
  CALL2(__vcmpleu##n);                                                         \
  CALL2(__vsetges##n);                                                         \
  CALL2(__vsetltu##n);                                                         \
  CALL2(__vmaxs##n);                                                           \
  CALL2(__vminu##n);                                                           \
  CALL2(__vsads##n);                                                           \
  CALL2(__vsadu##n)
VIDEO(2);
VIDEO(4);
CALL2(__hadd);
CALL2(__urhadd);
CALL3(__byte_perm);
CALL3(__vimax3_s16x2_relu);
CALL3(__vimin3_u32);
CALL3(__viaddmax_s16x2);
TERNARY("vadd4.u32.u32.u32.sat", I32);
TERNARY("vsub2.s32.s32.s32.sat", I32);
TERNARY("vabsdiff4.u32.u32.u32.add", I32);
TERNARY("vmax.s32.s32.s32.min", I32);

using U128 = unsigned __int128;
#define WIDE(name, ...)                                                        \
  CHECK(name, I64, I64, I64, I64, const U128 x = U128(a) << 64 | b;            \
        [[maybe_unused]] const U128 y = U128(c >> 20) << 64 | (a & ~3ULL) | 1; \
        const U128 z = __VA_ARGS__; d = U64(z) + 3 * U64(z >> 64))
WIDE("int128 add", x + y);
WIDE("int128 sub", x - y);
WIDE("int128 mul", x *y);
WIDE("int128 div.u", x / y);
WIDE("int128 rem.u", x % y);
WIDE("int128 div.s", __int128(x) / __int128(y));
WIDE("int128 shl", x << c % 128);
WIDE("int128 shr.s", __int128(x) >> c % 128);

int main() { runChecks(); }
