/* Another tool's layer. It prints its name on each clFinish. */
#include "fixture.h"
#include <CL/cl_layer.h>

static cl_icd_dispatch ours;
static const cl_icd_dispatch *next;

static cl_int finish(cl_command_queue queue) {
  puts(NAME);
  return next->clFinish(queue);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_out) {
  if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (value) *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
  if (size_out) *size_out = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *count, const cl_icd_dispatch **table) {
  next = target;
  ours.clFinish = finish;
  *table = &ours;
  *count = sizeof ours / sizeof(void *);
  return CL_SUCCESS;
}
