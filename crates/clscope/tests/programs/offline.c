/* For `scripts/test-runtimes`. */
#include "faults.h"

/* builds FILE TARGET: makes the kernels of FILE for one of the devices that AMD's runtime can build for. */
static void builds(void) {
  enum { CL_CONTEXT_OFFLINE_DEVICES_AMD = 0x403F };
  static char text[1 << 16];
  static cl_device_id devices[256];
  cl_platform_id platform;
  cl_kernel kernels[16];
  EXPECT(fread(text, 1, sizeof text - 1, fopen(arguments[0], "r")) > 0, 1);
  OK(clGetPlatformIDs(1, &platform, NULL));
  cl_context_properties list[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, CL_CONTEXT_OFFLINE_DEVICES_AMD, 1, 0};
  cl_context context = MAKE(clCreateContextFromType, list, CL_DEVICE_TYPE_ALL, NULL, NULL);
  OK(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices, NULL));
  cl_device_id *device = devices;
  for (char name[64]; OK(clGetDeviceInfo(*device, CL_DEVICE_NAME, sizeof name, name, NULL)), strcmp(name, arguments[1]);) device++;
  cl_program program = MAKE(clCreateProgramWithSource, context, 1, &(const char *){text}, NULL);
  OK(clBuildProgram(program, 1, device, "-DGPU", NULL, NULL));
  OK(clCreateKernelsInProgram(program, 16, kernels, NULL));
}

/* Each work-item takes one element of a large buffer. */
static void streams(void) {
  size_t items = 1 << 22;
  Rig rig = rig_with(0);
  cl_mem data = buffer_of(&rig, 0, items * sizeof(int));
  fill(rig.queue, data, items * sizeof(int), NULL);
  OK(clEnqueueNDRangeKernel(rig.queue, kernel_of(rig.program, "bump", data, 1), 1, NULL, &items, NULL, 0, NULL, NULL));
  OK(clFinish(rig.queue));
}

SCENES(SCENE(builds), SCENE(streams))
