/* Work whose export the tests know. */
#include "fixture.h"

/* One launch that two others wait for, on other queues, and one that waits for a user event. */
static void fan_out(void) {
  Rig rig = rig_with(0);
  static char host[BYTES];
  cl_mem scratch = MAKE(clCreateBuffer, rig.context, CL_MEM_READ_WRITE, 1 << 20, NULL);
  cl_command_queue second = MAKE(clCreateCommandQueue, rig.context, rig.device, 0);
  cl_command_queue third = MAKE(clCreateCommandQueue, rig.context, rig.device, 0);
  cl_event gate = MAKE(clCreateUserEvent, rig.context), first, last[2];
  launch_after(rig.queue, rig.spin, gate, &first);
  launch_after(second, rig.bump, first, &last[0]);
  OK(clEnqueueWriteBuffer(third, scratch, CL_FALSE, 0, BYTES, host, 1, &first, &last[1]));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clWaitForEvents(2, last));
  EXPECT(clGetDeviceInfo(rig.device, 0x7777, 0, NULL, NULL), CL_INVALID_VALUE);
  OK(clReleaseMemObject(scratch));
}

/* Launches that may overlap, on a queue that is out of order. */
static void overlapping(void) {
  Rig rig = rig_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  size_t one = 1;
  for (int i = 0; i < 40; i++) {
    cl_mem own = MAKE(clCreateBuffer, rig.context, CL_MEM_READ_WRITE, BYTES, NULL);
    cl_kernel spin = kernel_of(rig.program, "spin", own, 100000 * (1 + i % 3));
    OK(clEnqueueNDRangeKernel(rig.queue, spin, 1, NULL, &one, &one, 0, NULL, NULL));
  }
  OK(clFinish(rig.queue));
}

/* Each argument is a kernel's name and its build options, which `any_name.c` makes possible. */
static void named(void) {
  Rig rig = rig_with(0);
  for (char **text = arguments; *text; text++) {
    OK(clBuildProgram(rig.program, 0, NULL, *text, NULL, NULL));
    launch(rig.queue, kernel_of(rig.program, *text, rig.buffer, 1), 1);
  }
  OK(clFinish(rig.queue));
}

static void CL_CALLBACK die_in_build(cl_program program, void *data) { kill(getpid(), SIGKILL); }

/* Dies inside a call, with a launch that never ran. */
static void killed(void) {
  Rig rig = rig_with(0);
  launch_after(rig.queue, rig.bump, MAKE(clCreateUserEvent, rig.context), NULL);
  const char *text = KERNELS;
  clBuildProgram(MAKE(clCreateProgramWithSource, rig.context, 1, &text, NULL), 0, NULL, NULL, die_in_build, NULL);
}

SCENES(SCENE(fan_out), SCENE(overlapping), SCENE(named), SCENE(killed))
