// nvcc's device intrinsics that Clang lacks.
#pragma once
#pragma clang system_header

// Loads and stores with a cache hint. They move the same bytes as plain ones.
#define GPUFEAT_LOAD(name)                                                     \
  template <class T> __device__ inline T name(const T *address) {              \
    return *address;                                                           \
  }
#define GPUFEAT_STORE(name)                                                    \
  template <class T>                                                           \
  __device__ inline void name(T *address,                                      \
                              typename std::remove_cv<T>::type value) {        \
    *address = value;                                                          \
  }
GPUFEAT_LOAD(__ldca)
GPUFEAT_LOAD(__ldcg)
GPUFEAT_LOAD(__ldcs)
GPUFEAT_LOAD(__ldcv)
GPUFEAT_LOAD(__ldlu)
GPUFEAT_STORE(__stcg)
GPUFEAT_STORE(__stcs)
GPUFEAT_STORE(__stwb)
GPUFEAT_STORE(__stwt)
#undef GPUFEAT_LOAD
#undef GPUFEAT_STORE

// The built-in atomics are GCC's with a scope added, which costs the same on
// one GPU whatever it is.
enum {
  __NV_ATOMIC_RELAXED,
  __NV_ATOMIC_CONSUME,
  __NV_ATOMIC_ACQUIRE,
  __NV_ATOMIC_RELEASE,
  __NV_ATOMIC_ACQ_REL,
  __NV_ATOMIC_SEQ_CST
};
enum {
  __NV_THREAD_SCOPE_THREAD,
  __NV_THREAD_SCOPE_BLOCK,
  __NV_THREAD_SCOPE_CLUSTER,
  __NV_THREAD_SCOPE_DEVICE,
  __NV_THREAD_SCOPE_SYSTEM
};
#define GPUFEAT_ATOMIC(name)                                                   \
  template <class T, class V>                                                  \
  __forceinline__ __device__ T __nv_atomic_fetch_##name(T *p, V value,         \
                                                        int order, int = 0) {  \
    return __atomic_fetch_##name(p, T(value), order);                          \
  }                                                                            \
  template <class T, class V>                                                  \
  __forceinline__ __device__ void __nv_atomic_##name(T *p, V value, int order, \
                                                     int = 0) {                \
    __atomic_fetch_##name(p, T(value), order);                                 \
  }
GPUFEAT_ATOMIC(add)
GPUFEAT_ATOMIC(sub)
GPUFEAT_ATOMIC(and)
GPUFEAT_ATOMIC(or)
GPUFEAT_ATOMIC(xor)
GPUFEAT_ATOMIC(min)
GPUFEAT_ATOMIC(max)
#undef GPUFEAT_ATOMIC
#define __nv_atomic_load(p, out, order, ...) __atomic_load(p, out, order)
#define __nv_atomic_load_n(p, order, ...) __atomic_load_n(p, order)
#define __nv_atomic_store(p, in, order, ...) __atomic_store(p, in, order)
#define __nv_atomic_store_n(p, v, order, ...) __atomic_store_n(p, v, order)
#define __nv_atomic_exchange(p, in, out, order, ...)                           \
  __atomic_exchange(p, in, out, order)
#define __nv_atomic_exchange_n(p, v, order, ...)                               \
  __atomic_exchange_n(p, v, order)
#define __nv_atomic_compare_exchange(p, old, in, weak, success, failure, ...)  \
  __atomic_compare_exchange(p, old, in, weak, success, failure)
#define __nv_atomic_compare_exchange_n(p, old, v, weak, success, failure, ...) \
  __atomic_compare_exchange_n(p, old, v, weak, success, failure)
#define __nv_atomic_thread_fence(order, ...) __atomic_thread_fence(order)
