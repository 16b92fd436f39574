/* A program with a start-up, a loop and a tear-down, for windows in time. */
#include "fixture.h"
#include <nvtx3/nvToolsExt.h>

/* Correct as a whole. Each of its phases alone would look like a mistake. */
static void correct(void) {
  static int data[BYTES / sizeof(int)];
  nvtxRangePushA("start-up");
  Rig rig = rig_with(0);
  cl_mem input = MAKE(clCreateBuffer, rig.context, 0, BYTES, NULL);
  OK(clEnqueueWriteBuffer(rig.queue, input, CL_TRUE, 0, BYTES, data, 0, NULL, NULL));
  cl_kernel bump = kernel_of(rig.program, "bump", input, 77);
  launch(rig.queue, rig.spin, 1);
  OK(clFinish(rig.queue));
  nvtxRangePop();

  nvtxRangePushA("loop");
  cl_mem scratch = MAKE(clCreateBuffer, rig.context, 0, BYTES, NULL);
  for (int step = 0; step < atoi(arguments[0]); step++) {
    nvtxRangePushA(step % 2 ? "odd step" : "even step");
    launch(rig.queue, bump, 100);
    OK(clFinish(rig.queue));
    nvtxRangePop();
  }
  OK(clEnqueueReadBuffer(rig.queue, input, CL_TRUE, 0, BYTES, data, 0, NULL, NULL));
  nvtxRangePop();

  OK(clReleaseKernel(bump) || clReleaseKernel(rig.bump) || clReleaseKernel(rig.spin));
  OK(clReleaseMemObject(scratch) || clReleaseMemObject(input) || clReleaseMemObject(rig.buffer));
  OK(clReleaseProgram(rig.program) || clReleaseCommandQueue(rig.queue) || clReleaseContext(rig.context));
}

SCENES(SCENE(correct))
