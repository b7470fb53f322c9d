// What nvcc declares in every file without being asked, and Clang does not.
#pragma once
#pragma clang system_header

#include <cmath>
#include <ctype.h>
#include <math.h>
#include <new>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <type_traits>

#include "host_math.h"
#include "removed.h"

// The CUDA C++ libraries choose their code by the compiler, so they must learn
// that it is Clang before the user's code is told that it is nvcc.
#if __has_include(<cuda/std/detail/__config>) && (__cplusplus >= 201703L || GPUFEAT_CUDA_VERSION < 13000)
#include <cuda/std/detail/__config>
#endif
#if __has_include(<nv/target>)
#include <nv/target>
#endif

// To the host, it is a variable that kernels may change.
#undef __managed__
#define __managed__ __device__

#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ (GPUFEAT_CUDA_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (GPUFEAT_CUDA_VERSION % 1000 / 10)
#define __CUDACC_VER_BUILD__ 0
// To Clang a device lambda is a lambda like any other.
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false
#ifdef __CLANG_RDC__
#define __CUDACC_RDC__ 1
#endif
