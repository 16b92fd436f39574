/* Correct programs, or ones with one known fault, that a profiler could disturb. */
#include "faults.h"
#include <sys/mman.h>

static void *launch_some(void *given) {
  Rig *rig = given;
  struct { char bytes[24]; } odd = {{1}};
  cl_command_queue queue = MAKE(clCreateCommandQueue, rig->context, rig->device, 0);
  cl_kernel kernel = kernel_of(rig->program, "bump", rig->buffer, 1);
  for (int i = 0; i < 12000; i++) {
    set_int(kernel, i);
    if (i % 1000 == 0) launch(queue, kernel, 20), OK(clFinish(queue));
  }
  EXPECT(clSetKernelArg(kernel, 9, sizeof odd, &odd), CL_INVALID_ARG_INDEX);
  /* These are left for the background thread to collect. */
  launch(queue, kernel, 20);
  OK(clFlush(queue));
  usleep(60000);
  OK(clFinish(queue) | clReleaseKernel(kernel) | clReleaseCommandQueue(queue));
  return NULL;
}

static void on_thread(void *(*work)(void *), void *argument, size_t stack_bytes) {
  pthread_t thread;
  pthread_attr_t attributes;
  OK(pthread_attr_init(&attributes));
  if (stack_bytes) OK(pthread_attr_setstacksize(&attributes, stack_bytes));
  OK(pthread_create(&thread, &attributes, work, argument) | pthread_attr_destroy(&attributes));
  OK(pthread_join(thread, NULL));
}

static void tidy(void) {
  Rig rig = rig_with(0);
  launch_some(&rig);
  on_thread(launch_some, &rig, 0);
  on_thread(launch_some, &rig, 0);
  strike(&rig);
}

static void *forget_queue(void *given) {
  Rig *rig = given;
  OK(clFinish(MAKE(clCreateCommandQueue, rig->context, rig->device, 0)));
  return NULL;
}

static void leaky(void) {
  Rig rig = rig_with(0);
  on_thread(forget_queue, &rig, 0);
  strike(&rig);
}

static int contested, has_written;

static void *write_after_a_call(void *platform) {
  contested = 1;
  OK(clGetPlatformIDs(1, platform, NULL));
  __atomic_store_n(&has_written, 1, __ATOMIC_RELAXED);
  return NULL;
}

/* Nothing orders the two writes, unless a profiler's own locks seem to. */
static void racy(void) {
  pthread_t thread;
  cl_platform_id platforms[2];
  OK(clGetPlatformIDs(1, platforms, NULL));
  OK(pthread_create(&thread, NULL, write_after_a_call, platforms + 1));
  while (!__atomic_load_n(&has_written, __ATOMIC_RELAXED)) usleep(1000);
  OK(clGetPlatformIDs(1, platforms, NULL));
  contested = 2;
  OK(pthread_join(thread, NULL));
  EXPECT(contested, 2);
}

enum { SMALL_STACK = 16 << 10 };

static void *launch_and_write(void *given) {
  static char data[1 << 20];
  Rig *rig = given;
  launch_some(rig);
  cl_mem buffer = buffer_of(rig, 0, sizeof data);
  put(rig->queue, buffer, CL_TRUE, sizeof data, data);
  OK(clReleaseMemObject(buffer));
  return NULL;
}

static void small_stack(void) {
  Rig rig = rig_with(0);
  on_thread(launch_and_write, &rig, SMALL_STACK);
}

static void *set_up_and_launch(void *unused) {
  Rig rig = rig_with(0);
  launch(rig.queue, rig.bump, 3);
  OK(clFinish(rig.queue));
  return NULL;
}

/* Even the first call. A real driver needs more than this to build a program. */
static void all_on_small_stack(void) { on_thread(set_up_and_launch, NULL, SMALL_STACK); }

/* Commands wait behind a user event, while the host makes and releases a buffer for each. */
static void backlog(void) {
  Rig rig = rig_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event gate = MAKE(clCreateUserEvent, rig.context), event = gate;
  for (int left = atoi(arguments[0]); left; left--) {
    cl_command_queue queue = arguments[1] ? MAKE(clCreateCommandQueue, rig.context, rig.device, 0) : rig.queue;
    cl_mem buffer = buffer_of(&rig, 0, BYTES);
    OK(clSetKernelArg(rig.bump, 0, sizeof buffer, &buffer));
    launch_after(queue, rig.bump, event, &event);
    INFO(cl_uint, clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT);
    OK(clReleaseMemObject(buffer));
  }
  OK(clSetUserEventStatus(gate, CL_COMPLETE) | clWaitForEvents(1, &event));
}

/* The kernel is given an address that it never follows, so that memory may be freed at any time. */
static void free_behind_launch(void) {
  enum { LARGE = 64 << 20 };
  Rig rig = rig_with(0);
  cl_command_queue other = MAKE(clCreateCommandQueue, rig.context, rig.device, 0);
  const char *source = "kernel void tag(global ulong *out, ulong address) { out[0] = address; }";
  cl_kernel kernel = MAKE(clCreateKernel, build(rig.context, source, NULL), "tag");
  cl_event gate = MAKE(clCreateUserEvent, rig.context);
  void *block = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, LARGE, 0);
  OK(clSetKernelArg(kernel, 0, sizeof rig.buffer, &rig.buffer) | clSetKernelArg(kernel, 1, sizeof block, &block));
  launch_after(rig.queue, kernel, gate, NULL);
  if (arguments[0]) OK(clEnqueueSVMFree(other, 1, &block, NULL, NULL, 0, NULL, NULL) | clFinish(other));
  else clSVMFree(rig.context, block);
  OK(clSetUserEventStatus(gate, CL_COMPLETE) | clFinish(rig.queue));
  /* The C library unmaps so large a block when it is freed. */
  unsigned char resident;
  EXPECT(mincore((void *)(((long)block + LARGE / 2) & -4096), 1, &resident), -1);
}

static struct {
  Rig rig;
  int is_over;
  void *(*allocate)(cl_context, cl_device_id, const cl_ulong *, size_t, cl_uint, cl_int *);
  cl_int (*release[2])(cl_context, void *);
} usm;

static void *allocate_and_free(void *unused) {
  for (int round = 0; !__atomic_load_n(&usm.is_over, __ATOMIC_RELAXED); round++) {
    void *block = MAKE(usm.allocate, usm.rig.context, usm.rig.device, NULL, 1 << 20, 0);
    usleep(100);
    OK(usm.release[round % 2](usm.rig.context, block));
  }
  return NULL;
}

/* A kernel with indirect access could reach the blocks that another thread keeps freeing. */
static void free_beside_launches(void) {
  enum { INDIRECT_DEVICE_ACCESS = 0x4201 };
  Rig rig = usm.rig = rig_with(0);
  pthread_t thread;
  cl_bool yes = CL_TRUE;
  usm.allocate = clGetExtensionFunctionAddressForPlatform(rig.platform, "clDeviceMemAllocINTEL");
  usm.release[0] = clGetExtensionFunctionAddressForPlatform(rig.platform, "clMemFreeINTEL");
  usm.release[1] = clGetExtensionFunctionAddressForPlatform(rig.platform, "clMemBlockingFreeINTEL");
  OK(clSetKernelExecInfo(rig.bump, INDIRECT_DEVICE_ACCESS, sizeof yes, &yes));
  OK(pthread_create(&thread, NULL, allocate_and_free, NULL));
  for (int i = 0; i < 100; i++) launch(rig.queue, rig.bump, 1), OK(clFinish(rig.queue));
  __atomic_store_n(&usm.is_over, 1, __ATOMIC_RELAXED);
  OK(pthread_join(thread, NULL));
}

SCENES(SCENE(tidy), SCENE(leaky), SCENE(racy), SCENE(small_stack), SCENE(all_on_small_stack), SCENE(backlog),
       SCENE(free_behind_launch), SCENE(free_beside_launches))
