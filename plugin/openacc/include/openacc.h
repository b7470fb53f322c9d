/* The OpenACC 2.6 runtime interface, for a compiler that has none. Each routine
   does what it must where the host is the only device. */
#ifndef _OPENACC_H
#define _OPENACC_H 1

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define ACC_ROUTINE static __inline__ __attribute__((__unused__))
#define ACC_UNUSED __attribute__((__unused__))

typedef enum acc_device_t {
  acc_device_current = -1,
  acc_device_none = 0,
  acc_device_default = 1,
  acc_device_host = 2,
  acc_device_not_host = 4,
  acc_device_nvidia = 5,
  acc_device_radeon = 8
} acc_device_t;

typedef enum acc_device_property_t {
  acc_property_memory = 1,
  acc_property_free_memory = 2,
  acc_property_name = 0x10001,
  acc_property_vendor = 0x10002,
  acc_property_driver = 0x10003
} acc_device_property_t;

typedef enum acc_async_t {
  acc_async_default = -3,
  acc_async_sync = -2,
  acc_async_noval = -1
} acc_async_t;

/* clang-format off */
ACC_ROUTINE int acc_get_num_devices(acc_device_t type) { return type == acc_device_host || type == acc_device_default; }
ACC_ROUTINE void acc_set_device_type(ACC_UNUSED acc_device_t type) {}
ACC_ROUTINE acc_device_t acc_get_device_type(void) { return acc_device_host; }
ACC_ROUTINE void acc_set_device_num(ACC_UNUSED int number, ACC_UNUSED acc_device_t type) {}
ACC_ROUTINE int acc_get_device_num(ACC_UNUSED acc_device_t type) { return 0; }
ACC_ROUTINE size_t acc_get_property(ACC_UNUSED int number, ACC_UNUSED acc_device_t type, ACC_UNUSED acc_device_property_t property) { return 0; }
ACC_ROUTINE const char *acc_get_property_string(ACC_UNUSED int number, ACC_UNUSED acc_device_t type, ACC_UNUSED acc_device_property_t property) { return NULL; }
ACC_ROUTINE void acc_init(ACC_UNUSED acc_device_t type) {}
ACC_ROUTINE void acc_shutdown(ACC_UNUSED acc_device_t type) {}
ACC_ROUTINE int acc_on_device(int type) { return type == acc_device_host; }

ACC_ROUTINE int acc_async_test(ACC_UNUSED int queue) { return 1; }
ACC_ROUTINE int acc_async_test_all(void) { return 1; }
ACC_ROUTINE void acc_wait(ACC_UNUSED int queue) {}
ACC_ROUTINE void acc_wait_async(ACC_UNUSED int queue, ACC_UNUSED int other) {}
ACC_ROUTINE void acc_wait_all(void) {}
ACC_ROUTINE void acc_wait_all_async(ACC_UNUSED int queue) {}
ACC_ROUTINE void acc_async_wait(ACC_UNUSED int queue) {}
ACC_ROUTINE void acc_async_wait_all(void) {}
ACC_ROUTINE int acc_get_default_async(void) { return acc_async_noval; }
ACC_ROUTINE void acc_set_default_async(ACC_UNUSED int queue) {}

ACC_ROUTINE void *acc_malloc(size_t bytes) { return malloc(bytes); }
ACC_ROUTINE void acc_free(void *data) { free(data); }
ACC_ROUTINE void *acc_deviceptr(void *data) { return data; }
ACC_ROUTINE void *acc_hostptr(void *data) { return data; }
ACC_ROUTINE int acc_is_present(ACC_UNUSED void *data, ACC_UNUSED size_t bytes) { return 1; }
ACC_ROUTINE void acc_map_data(ACC_UNUSED void *host, ACC_UNUSED void *device, ACC_UNUSED size_t bytes) {}
ACC_ROUTINE void acc_unmap_data(ACC_UNUSED void *host) {}

#define ACC_MAPS(name) \
  ACC_ROUTINE void *name(void *data, ACC_UNUSED size_t bytes) { return data; }
#define ACC_QUEUES(name) \
  ACC_ROUTINE void name##_async(ACC_UNUSED void *data, ACC_UNUSED size_t bytes, ACC_UNUSED int queue) {}
#define ACC_MOVES(name) \
  ACC_ROUTINE void name(ACC_UNUSED void *data, ACC_UNUSED size_t bytes) {} ACC_QUEUES(name)
#define ACC_COPIES(name) \
  ACC_ROUTINE void name(void *to, void *from, size_t bytes) { memmove(to, from, bytes); } \
  ACC_ROUTINE void name##_async(void *to, void *from, size_t bytes, ACC_UNUSED int queue) { memmove(to, from, bytes); }
#define ACC_LINKS(name) \
  ACC_ROUTINE void name(ACC_UNUSED void **pointer) {} \
  ACC_ROUTINE void name##_async(ACC_UNUSED void **pointer, ACC_UNUSED int queue) {}

ACC_MAPS(acc_copyin) ACC_MAPS(acc_pcopyin) ACC_MAPS(acc_present_or_copyin) ACC_QUEUES(acc_copyin)
ACC_MAPS(acc_create) ACC_MAPS(acc_pcreate) ACC_MAPS(acc_present_or_create) ACC_QUEUES(acc_create)
ACC_MOVES(acc_copyout) ACC_MOVES(acc_copyout_finalize)
ACC_MOVES(acc_delete) ACC_MOVES(acc_delete_finalize)
ACC_MOVES(acc_update_device) ACC_MOVES(acc_update_self)
ACC_COPIES(acc_memcpy_to_device) ACC_COPIES(acc_memcpy_from_device) ACC_COPIES(acc_memcpy_device)
ACC_LINKS(acc_attach) ACC_LINKS(acc_detach) ACC_LINKS(acc_detach_finalize)

ACC_ROUTINE void *acc_get_current_cuda_device(void) { return NULL; }
ACC_ROUTINE void *acc_get_current_cuda_context(void) { return NULL; }
ACC_ROUTINE void *acc_get_cuda_stream(ACC_UNUSED int queue) { return NULL; }
ACC_ROUTINE int acc_set_cuda_stream(ACC_UNUSED int queue, ACC_UNUSED void *stream) { return -1; }
/* clang-format on */

#undef ACC_LINKS
#undef ACC_COPIES
#undef ACC_MOVES
#undef ACC_QUEUES
#undef ACC_MAPS
#undef ACC_UNUSED
#undef ACC_ROUTINE

#endif
