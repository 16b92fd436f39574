/* A layer that passes a CPU off as a discrete GPU with 32 lanes, on a platform of OpenCL 1.1. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <string.h>

static cl_icd_dispatch below, own;

static cl_int platform_info(cl_platform_id platform, cl_platform_info name, size_t size, void *value, size_t *used) {
  cl_int status = below.clGetPlatformInfo(platform, name, size, value, used);
  if (status == CL_SUCCESS && value && name == CL_PLATFORM_VERSION) memcpy(value, "OpenCL 1.1", 10);
  return status;
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *used) {
  cl_int status = below.clGetDeviceInfo(device, name, size, value, used);
  if (status != CL_SUCCESS || !value) return status;
  if (name == CL_DEVICE_TYPE) *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
  if (name == CL_DEVICE_HOST_UNIFIED_MEMORY) *(cl_bool *)value = CL_FALSE;
  return status;
}

static cl_int group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t size, void *value,
                         size_t *used) {
  cl_int status = below.clGetKernelWorkGroupInfo(kernel, device, name, size, value, used);
  if (status == CL_SUCCESS && value && name == CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE) *(size_t *)value = 32;
  return status;
}

#define OVERRIDES \
  own.clGetPlatformInfo = platform_info, own.clGetDeviceInfo = device_info, own.clGetKernelWorkGroupInfo = group_info
#include "layer.h"
