/* Stands in for NVIDIA's libcuda, with ptxas as its assembler. It is compiled against the real
 * header, and so checks the types and numbers that clscope uses. Each load leaves a line in
 * `loads`, or with FAKE_HANGS in `hangs`. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int is_current;

CUresult cuInit(unsigned flags) { return getenv("CUDA_CACHE_DISABLE") ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN; }
CUresult cuDeviceGetCount(int *count) { return *count = 2, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { return *device = ordinal, CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { return *context = (CUcontext)(size_t)device, CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext context) { return is_current = context == (CUcontext)1, CUDA_SUCCESS; }
CUresult cuModuleUnload(CUmodule module) { return CUDA_SUCCESS; }

/* An sm_80, and then an sm_90. */
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute name, CUdevice device) {
  *value = name == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 8 + device : name != CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *names, void **values) {
  size_t options[CU_JIT_NUM_OPTIONS] = {[CU_JIT_MAX_REGISTERS] = 255};
  char command[200];
  if (!is_current) return CUDA_ERROR_INVALID_CONTEXT;
  if (getenv("FAKE_HANGS") && !system("echo >>hangs")) pause();
  while (count--) options[names[count]] = (size_t)values[count];
  FILE *file = fopen("loaded.ptx", "w");
  fputs(image, file);
  fclose(file);
  sprintf(command, "echo >>loads; ptxas %s -arch sm_90 -maxrregcount %zu loaded.ptx -o loaded.cubin 2>&1",
          options[CU_JIT_LOG_VERBOSE] ? "-v" : "", options[CU_JIT_MAX_REGISTERS]);
  file = popen(command, "r");
  size_t length = fread((char *)options[CU_JIT_INFO_LOG_BUFFER], 1, options[CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES], file);
  return pclose(file) || !length ? CUDA_ERROR_INVALID_PTX : CUDA_SUCCESS;
}
