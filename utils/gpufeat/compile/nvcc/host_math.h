// The mathematical functions that nvcc gives to host code as well. Host code is
// only parsed, but min and max decide launch sizes and so need their bodies.
#pragma once
#pragma clang system_header

#define GPUFEAT_MIN_MAX(Result, A, B)                                          \
  inline Result min(A a, B b) { return (Result)b < (Result)a ? b : a; }        \
  inline Result max(A a, B b) { return (Result)a < (Result)b ? b : a; }
#define GPUFEAT_MIN_MAX_PAIR(Narrow, Wide)                                     \
  GPUFEAT_MIN_MAX(Narrow, Narrow, Narrow)                                      \
  GPUFEAT_MIN_MAX(Wide, Wide, Wide)                                            \
  GPUFEAT_MIN_MAX(Wide, Narrow, Wide)                                          \
  GPUFEAT_MIN_MAX(Wide, Wide, Narrow)
GPUFEAT_MIN_MAX_PAIR(int, unsigned)
GPUFEAT_MIN_MAX_PAIR(long, unsigned long)
GPUFEAT_MIN_MAX_PAIR(long long, unsigned long long)
GPUFEAT_MIN_MAX_PAIR(float, double)
#undef GPUFEAT_MIN_MAX_PAIR
#undef GPUFEAT_MIN_MAX

unsigned umin(unsigned, unsigned);
unsigned umax(unsigned, unsigned);
long long llmin(long long, long long);
long long llmax(long long, long long);
unsigned long long ullmin(unsigned long long, unsigned long long);
unsigned long long ullmax(unsigned long long, unsigned long long);

#define GPUFEAT_HOST_MATH(name)                                                \
  double name(double);                                                         \
  float name(float);                                                           \
  float name##f(float);
GPUFEAT_HOST_MATH(rsqrt)
GPUFEAT_HOST_MATH(rcbrt)
GPUFEAT_HOST_MATH(erfinv)
GPUFEAT_HOST_MATH(erfcinv)
GPUFEAT_HOST_MATH(erfcx)
GPUFEAT_HOST_MATH(normcdf)
GPUFEAT_HOST_MATH(normcdfinv)
#if !__GLIBC_PREREQ(2, 41)
GPUFEAT_HOST_MATH(sinpi)
GPUFEAT_HOST_MATH(cospi)
#endif
#undef GPUFEAT_HOST_MATH
void sincospi(double, double *, double *);
void sincospif(float, float *, float *);
