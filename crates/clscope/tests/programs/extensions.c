/* Extension functions, looked up by name. Their types are spelt out, as headers lag behind. */
#include "fixture.h"

typedef long (*Function)();

static Function find(cl_platform_id platform, const char *name) {
  Function function = (Function)clGetExtensionFunctionAddressForPlatform(platform, name);
  expect(function != NULL, 1, name, __LINE__);
  return function;
}

#define CALL(name, ...) find(rig.platform, #name)(__VA_ARGS__)
#define RUN(name, ...) OK((cl_int)CALL(name, __VA_ARGS__))

static void vendors(void) {
  Rig rig = rig_with(0);
  char host[100] = "text";
  char *shared = (char *)CALL(clSVMAllocAMD, rig.context, (long)CL_MEM_READ_WRITE, 200L, 0L);
  RUN(clEnqueueSVMMemcpyAMD, rig.queue, 1L, shared + 8, host, sizeof host, 0L, NULL, NULL);
  EXPECT(strcmp(shared + 8, "text"), 0);
  RUN(clCommandBarrierWithWaitListKHR, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L);
  RUN(clDoSomethingNewFAKE, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L);
  long file = CALL(clCreateSsgFileObjectAMD, rig.context, 1L, L"name", NULL);
  /* One name is another function on each platform. */
  cl_platform_id platforms[2];
  OK(clGetPlatformIDs(2, platforms, NULL));
  Function first = find(platforms[0], "clRetainSsgFileObjectAMD"), second = find(platforms[1], "clRetainSsgFileObjectAMD");
  EXPECT((cl_int)first(file) + (cl_int)second(file), CL_INVALID_OPERATION);
  OK(clFinish(rig.queue));
}

static void paced_launches(void) {
  Rig rig = rig_with(0);
  for (int i = 0; i < 400; i++) {
    launch(rig.queue, rig.bump, 1);
    OK(clFinish(rig.queue));
  }
}

static void command_buffer(void) {
  Rig rig = rig_with(0);
  static cl_name_version listed[256];
  OK(clGetDeviceInfo(rig.device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof listed, listed, NULL));
  cl_name_version *extension = listed;
  while (strcmp(extension->name, "cl_khr_command_buffer")) extension++;
  size_t items = ITEMS;
  int first;
  long batch = CALL(clCreateCommandBufferKHR, 1L, &rig.queue, NULL, NULL);
  RUN(clCommandNDRangeKernelKHR, batch, NULL, NULL, rig.bump, 1L, NULL, &items, NULL, 0L, NULL, NULL, NULL);
  if (extension->version < CL_MAKE_VERSION(0, 9, 5))
    RUN(clCommandCopyBufferKHR, batch, NULL, rig.buffer, rig.buffer, 1024L, 2048L, 16L, 0L, NULL, NULL, NULL);
  else
    RUN(clCommandCopyBufferKHR, batch, NULL, NULL, rig.buffer, rig.buffer, 1024L, 2048L, 16L, 0L, NULL, NULL, NULL);
  RUN(clFinalizeCommandBufferKHR, batch);
  for (int i = 0; i < 3; i++) {
    RUN(clEnqueueCommandBufferKHR, 0L, NULL, batch, 0L, NULL, NULL);
    OK(clFinish(rig.queue));
  }
  OK(clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, 0, sizeof first, &first, 0, NULL, NULL));
  EXPECT(first, 3);
  RUN(clReleaseCommandBufferKHR, batch);
}

static void shared_memory(void) {
  Rig rig = rig_with(0);
  static char host[1024];
  char *shared = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, 8192, 0);
  OK(clEnqueueSVMMemcpy(rig.queue, CL_FALSE, shared, host, 1024, 0, NULL, NULL));
  OK(clSetKernelArgSVMPointer(rig.bump, 0, shared + 256));
  launch(rig.queue, rig.bump, 1);
  OK(clEnqueueSVMMemcpy(rig.queue, CL_TRUE, host, shared + 256, 4, 0, NULL, NULL));
  EXPECT(host[0], 1);
  clSVMFree(rig.context, shared);
}

static void unified_memory(void) {
  Rig rig = rig_with(0);
  long pinned = CALL(clHostMemAllocINTEL, rig.context, NULL, 1024L, 0L, NULL);
  long resident = CALL(clDeviceMemAllocINTEL, rig.context, rig.device, NULL, 8192L, 0L, NULL);
  memset((void *)pinned, 0, 1024);
  RUN(clEnqueueMemcpyINTEL, rig.queue, 0L, resident, pinned, 1024L, 0L, NULL, NULL);
  RUN(clSetKernelArgMemPointerINTEL, rig.bump, 0L, resident + 256);
  launch(rig.queue, rig.bump, 1);
  RUN(clEnqueueMemcpyINTEL, rig.queue, 1L, pinned, resident + 256, 4L, 0L, NULL, NULL);
  EXPECT(*(int *)pinned, 1);
  RUN(clMemBlockingFreeINTEL, rig.context, resident);
}

static void unused_lookup(void) {
  EXPECT(clGetExtensionFunctionAddressForPlatform(rig_with(0).platform, "clDoSomethingNewFAKE") != NULL, 1);
}

SCENES(SCENE(unused_lookup), SCENE(vendors), SCENE(paced_launches), SCENE(command_buffer), SCENE(shared_memory), SCENE(unified_memory))
