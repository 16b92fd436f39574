/* The least that any tracer does for clSetKernelArg: read the cycle counter twice, and store 32
 * bytes that nothing ever reads. For x86-64. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <x86intrin.h>

typedef struct { cl_ulong entered, left, kernel, argument; } Record;

enum { RECORDS = 8192 };

static __thread volatile Record records[RECORDS];
static __thread cl_ulong written;
static const cl_icd_dispatch *below;

static cl_int recording_set_arg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
  cl_ulong entered = __rdtsc();
  cl_int status = below->clSetKernelArg(kernel, index, size, value);
  volatile Record *record = &records[written++ % RECORDS];
  record->entered = entered;
  record->left = __rdtsc();
  record->kernel = (cl_ulong)kernel;
  record->argument = *(const cl_uint *)value ^ index;
  return status;
}

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *version, size_t *size_out) {
  if (size_out) *size_out = sizeof(cl_layer_api_version);
  if (version && name == CL_LAYER_API_VERSION) *(cl_layer_api_version *)version = CL_LAYER_API_VERSION_100;
  return name == CL_LAYER_API_VERSION ? CL_SUCCESS : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *count, const cl_icd_dispatch **table) {
  static const cl_icd_dispatch layer = {.clSetKernelArg = recording_set_arg};
  below = target;
  *count = sizeof layer / sizeof layer.clSetKernelArg;
  *table = &layer;
  return CL_SUCCESS;
}
