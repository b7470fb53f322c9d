// Macros that make Clang's own CUDA headers generate what nvcc's do. They are
// read before any header.

// Clang's atomicCAS is sequentially consistent and so fences; nvcc's is
// relaxed.
#define GPUFEAT_RELAXED_CAS(address, expected, desired)                        \
  ({                                                                           \
    __typeof__(*(address)) __seen = (expected);                                \
    __atomic_compare_exchange_n((address), &__seen, (desired), false,          \
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);           \
    __seen;                                                                    \
  })
#define __nvvm_atom_cas_gen_i GPUFEAT_RELAXED_CAS
#define __nvvm_atom_cas_gen_ll GPUFEAT_RELAXED_CAS
#define __nvvm_atom_cas_gen_us GPUFEAT_RELAXED_CAS

// With --use_fast_math nvcc approximates these too, where Clang does not.
#ifdef __USE_FAST_MATH__
#define __nv_expf __nv_fast_expf
#define __nv_exp10f __nv_fast_exp10f
#define __nv_log10f __nv_fast_log10f
#define __nv_powf __nv_fast_powf
#define __nv_tanf __nv_fast_tanf
#endif
