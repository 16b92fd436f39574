/* Calls that fail, each for one cause. */
#include "faults.h"

static int data[BYTES / sizeof(int)];

static void arguments_of_kernels(void) {
  Rig rig = rig_with(0);
  cl_program program = build(rig.context,
                             "typedef short small;\n"
                             "kernel void blend(global int *out, local int *tile, small a, float b) { *tile = a + b, *out = *tile; }",
                             NULL);
  cl_kernel blend = MAKE(clCreateKernel, program, "blend");
  clSetKernelArg(blend, 0, sizeof data, data);
  clSetKernelArg(blend, 1, sizeof rig.buffer, &rig.buffer);
  OK(clSetKernelArg(blend, 2, sizeof(int), &(int){1}));
  clSetKernelArg(blend, 3, sizeof(double), &(double){1});
  EXPECT(clEnqueueTask(rig.queue, blend, 0, NULL, NULL), CL_INVALID_KERNEL_ARGS);
}

static void memory(void) {
  Rig rig = rig_with(0), other = rig_with(0);
  cl_mem part = clCreateSubBuffer(rig.buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){12, 64}, NULL);
  clEnqueueReadBuffer(rig.queue, part, CL_TRUE, 0, 64, data, 0, NULL, NULL);
  clEnqueueWriteBuffer(rig.queue, other.buffer, CL_TRUE, 0, 64, data, 0, NULL, NULL);
  clCreateBuffer(rig.context, CL_MEM_COPY_HOST_PTR, 64, NULL, NULL);
  clCreateBuffer(rig.context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 64, NULL, NULL);
  clEnqueueCopyBuffer(rig.queue, rig.buffer, rig.buffer, 0, 32, 64, 0, NULL, NULL);
  clEnqueueFillBuffer(rig.queue, rig.buffer, data, 8, 4, 64, 0, NULL, NULL);
  clEnqueueReadBuffer(rig.queue, buffer_of(&rig, CL_MEM_HOST_NO_ACCESS, 64), CL_TRUE, 0, 64, data, 0, NULL, NULL);
  clEnqueueMarkerWithWaitList(rig.queue, 2, NULL, NULL);
}

static void times(void) {
  Rig timed = rig_with(CL_QUEUE_PROFILING_ENABLE), untimed = rig_with(0);
  cl_event gate = MAKE(clCreateUserEvent, timed.context), held, done;
  cl_ulong time;
  launch_after(timed.queue, timed.bump, gate, &held);
  clGetEventProfilingInfo(held, CL_PROFILING_COMMAND_START, sizeof time, &time, NULL);
  clGetEventProfilingInfo(held, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
  launch_after(untimed.queue, untimed.bump, NULL, &done);
  OK(clSetUserEventStatus(gate, CL_COMPLETE) | clFinish(timed.queue) | clFinish(untimed.queue));
  clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
}

/* The twin only tries the build, and goes on without it. */
static void failed_build(void) {
  Rig rig = rig_with(0);
  cl_program program = MAKE(clCreateProgramWithSource, rig.context, 1, (const char *[]){"kernel void k() { rare(); }"}, NULL);
  EXPECT(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
  if (!fixed()) clSetKernelArg(clCreateKernel(program, "k", NULL), 0, 4, data);
  launch(rig.queue, rig.bump, 1);
  strike(&rig);
}

SCENES(SCENE(arguments_of_kernels), SCENE(memory), SCENE(times), SCENE(failed_build))
