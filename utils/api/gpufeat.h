/* gpufeat's C API: predicts kernel times in process, from reports.
 * Link with `pkg-config --cflags --libs gpufeat`. */
#ifndef GPUFEAT_H
#define GPUFEAT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GPUFEAT_API __attribute__((visibility("default")))

/* Reports, a device and a model. Any number of threads may predict with one. */
typedef struct gpufeat_predictor gpufeat_predictor;

/* Each struct starts with its own size, so that later versions can add fields.
 * Zero the rest: a null or zero field means its default. */

typedef struct gpufeat_options {
  size_t size;
  const char *device; /* An id or a file; default: by the kernel's target. */
  const char *model;  /* A folder; default: GPUFEAT_MODEL or the bundled one. */
  int cold_cache;
  const char *const *hints; /* As for --hint; ends with a null pointer. */
} gpufeat_options;

typedef struct gpufeat_launch {
  size_t size;
  const char *kernel; /* Mangled or readable. */
  const char *source; /* Tells equal names apart. */
  uint32_t grid[3];   /* In both, a y or z of 0 means 1. */
  uint32_t block[3];
  uint64_t dynamic_shared_bytes;
  /* Either one pointer to each argument, as for cudaLaunchKernel... */
  void *const *arguments;
  /* ...or text, as in a table: "@0 @1 4096". Device memory is never read. */
  const char *arguments_text;
} gpufeat_launch;

typedef struct gpufeat_prediction {
  size_t size;
  double time_us;
  double low_us,
      high_us; /* The 90% range. high_us is infinite for a lower bound. */
  int data_dependent;
  char limit[32];
} gpufeat_prediction;

/* Loads `count` reports or folders of them. `options` may be null. Returns null
 * on failure. */
GPUFEAT_API gpufeat_predictor *gpufeat_open(const char *const *reports,
                                            size_t count,
                                            const gpufeat_options *options);

/* Returns 0, or -1 where there is no time: for an unknown kernel, arguments
 * that do not fit or are missing, or a launch that the GPU would refuse. */
GPUFEAT_API int gpufeat_predict(const gpufeat_predictor *predictor,
                                const gpufeat_launch *launch,
                                gpufeat_prediction *prediction);

GPUFEAT_API void gpufeat_close(gpufeat_predictor *predictor);

/* The cause of this thread's last failure; valid until its next one. */
GPUFEAT_API const char *gpufeat_last_error(void);

GPUFEAT_API const char *gpufeat_version(void);

#ifdef __cplusplus
}
#endif

#endif
