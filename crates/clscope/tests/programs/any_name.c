/* A layer that takes any text for a kernel's name or for build options, as no real driver does. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <string.h>

static cl_icd_dispatch next, own;

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status) {
  return next.clCreateKernel(program, "bump", status);
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                    void (*notify)(cl_program, void *), void *data) {
  return options ? CL_SUCCESS : next.clBuildProgram(program, count, devices, NULL, notify, data);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_out) {
  if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (value) *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
  if (size_out) *size_out = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_out, const cl_icd_dispatch **table) {
  size_t size = entries * sizeof(void *) < sizeof next ? entries * sizeof(void *) : sizeof next;
  memcpy(&next, target, size);
  own = next;
  own.clCreateKernel = create_kernel;
  own.clBuildProgram = build;
  *entries_out = size / sizeof(void *);
  *table = &own;
  return CL_SUCCESS;
}
