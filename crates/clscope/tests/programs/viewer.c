/* Runs in which things are easy to confuse: kernels of one name, several errors, and work that fails
 * or never ends. */
#include "fixture.h"
#include <nvtx3/nvToolsExt.h>
#include <signal.h>

static const char *TWINS = "// void twin(global int *data, int by) { is defined below }\n"
                           "kernel void twin(global int *data, int by);\n"
                           "kernel void twin(global int *data, int by) { data[get_global_id(0)] += by * STEP; }\n";

#define LAUNCH(kernel) OK(clEnqueueNDRangeKernel(rig.queue, kernel, 1, NULL, (size_t[]){ITEMS}, NULL, 0, NULL, NULL))

/* Two kernels called twin, launched 3 and 5 times; bump from 12 lines; three different errors; an image. */
static void alike(void) {
  Rig rig = rig_with(0);
  cl_kernel first = kernel_of(build(rig.context, TWINS, "-DSTEP=1"), "twin", rig.buffer, 1);
  cl_kernel second = kernel_of(build(rig.context, TWINS, "-DSTEP=2"), "twin", rig.buffer, 1);
  for (int i = 0; i < 3; i++) LAUNCH(first);
  for (int i = 0; i < 5; i++) LAUNCH(second);
  LAUNCH(rig.bump);
  LAUNCH(rig.bump);
  LAUNCH(rig.bump);
  LAUNCH(rig.bump);
  LAUNCH(rig.bump);
  LAUNCH(rig.bump);
  LAUNCH(rig.bump);
  LAUNCH(rig.bump);
  LAUNCH(rig.bump);
  LAUNCH(rig.bump);
  LAUNCH(rig.bump);
  LAUNCH(rig.bump);
  void *mapped = MAKE(clEnqueueMapBuffer, rig.queue, rig.buffer, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL);
  OK(clEnqueueUnmapMemObject(rig.queue, rig.buffer, mapped, 0, NULL, NULL));
  OK(clFinish(rig.queue));
  for (int i = 0; i < 3; i++) EXPECT(clSetKernelArg(rig.bump, 9, 0, NULL), CL_INVALID_ARG_INDEX);
  for (int i = 0; i < 2; i++) EXPECT(clSetKernelArg(rig.bump, 1, 1, "x"), CL_INVALID_ARG_SIZE);
  const char *broken = "kernel void broken(";
  EXPECT(clBuildProgram(MAKE(clCreateProgramWithSource, rig.context, 1, &broken, NULL), 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
  cl_image_desc square = {CL_MEM_OBJECT_IMAGE2D, 2048, 2048};
  cl_mem image = MAKE(clCreateImage, rig.context, 0, (&(cl_image_format){CL_RGBA, CL_UNORM_INT8}), &square, NULL);
  MAKE(clCreateBuffer, rig.context, 0, 1 << 20, NULL);
  OK(clReleaseMemObject(image));
}

/* The launch of bump fails, because the user event that it waits for does. */
static void fails(void) {
  Rig rig = rig_with(0);
  cl_event gate = MAKE(clCreateUserEvent, rig.context), launched;
  launch_after(rig.queue, rig.bump, gate, &launched);
  OK(clSetUserEventStatus(gate, -5));
  clWaitForEvents(1, &launched);
}

static void *kill_soon(void *unused) { return usleep(500000), kill(getpid(), SIGKILL), unused; }

/* Is killed inside a range and a wait, with launches of spin, bump and spin open on an out-of-order queue. */
static void killed(void) {
  Rig rig = rig_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event gate = MAKE(clCreateUserEvent, rig.context);
  nvtxRangePushA("solve");
  launch_after(rig.queue, rig.spin, gate, NULL);
  launch_after(rig.queue, rig.bump, gate, NULL);
  launch_after(rig.queue, rig.spin, gate, NULL);
  pthread_create(&(pthread_t){0}, NULL, kill_soon, NULL);
  clFinish(rig.queue);
}

/* Many launches in a range, for --sample. */
static void repeats(void) {
  Rig rig = rig_with(0);
  nvtxRangePushA("all");
  launch(rig.queue, rig.bump, 400);
  nvtxRangePop();
  OK(clFinish(rig.queue));
}

/* Uses OpenCL, and enqueues nothing. */
static void helper(void) { rig_with(0); }

SCENES(SCENE(alike), SCENE(fails), SCENE(killed), SCENE(repeats), SCENE(helper))
