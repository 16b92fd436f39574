/* Programs that are wrong, and their clean twins. */
#include "faults.h"

static int data[BYTES / sizeof(int)];

static const char PAIRS[] =
    "kernel void copy(global const int *from, global int *to) { to[get_global_id(0)] = from[get_global_id(0)]; }\n"
    "#define LOOSE global int *from, global int *to\n"
    "kernel void hidden(LOOSE) { to[get_global_id(0)] = from[get_global_id(0)]; }\n"
    "kernel __attribute__((reqd_work_group_size(8, 1, 1))) void eights(global int *data, int by) { *data = by; }\n";

static cl_kernel pair(cl_program program, const char *name, cl_mem from, cl_mem to) {
  cl_kernel kernel = MAKE(clCreateKernel, program, name);
  OK(clSetKernelArg(kernel, 0, sizeof from, &from));
  OK(clSetKernelArg(kernel, 1, sizeof to, &to));
  return kernel;
}

static cl_command_queue second_queue(Rig *rig) { return MAKE(clCreateCommandQueue, rig->context, rig->device, 0); }

static void failures(void) {
  Rig rig = rig_with(0);
  size_t items = ITEMS, uneven = fixed() ? 16 : 24, huge = fixed() ? 16 : 1 << 20, four = fixed() ? 8 : 4;
  clEnqueueNDRangeKernel(rig.queue, rig.bump, 1, NULL, &items, &uneven, 0, NULL, NULL);
  clEnqueueNDRangeKernel(rig.queue, rig.spin, 1, NULL, &huge, &huge, 0, NULL, NULL);
  clFinish(fixed() ? rig.queue : NULL);
  cl_program pairs = build(rig.context, PAIRS, NULL);
  clEnqueueNDRangeKernel(rig.queue, kernel_of(pairs, "eights", rig.buffer, 1), 1, NULL, &items, &four, 0, NULL, NULL);
  cl_kernel copy = MAKE(clCreateKernel, pairs, "copy");
  for (int i = 0; i <= fixed(); i++) OK(clSetKernelArg(copy, i, sizeof rig.buffer, &rig.buffer));
  for (int i = 0; i < 3; i++) clEnqueueNDRangeKernel(rig.queue, copy, 1, NULL, &items, NULL, 0, NULL, NULL);
  clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, fixed() ? 0 : 8, BYTES, data, 0, NULL, NULL);
  const char *text = fixed() ? KERNELS : "kernel void broken(global int *a) { *a = nowhere; }";
  clBuildProgram(MAKE(clCreateProgramWithSource, rig.context, 1, &text, NULL), 0, NULL, NULL, NULL, NULL);
  strike(&rig);
}

static void probing(void) {
  Rig rig = rig_with(0);
  cl_uint count;
  EXPECT(clGetDeviceIDs(rig.platform, CL_DEVICE_TYPE_ACCELERATOR, 0, NULL, &count), CL_DEVICE_NOT_FOUND);
  EXPECT(clGetDeviceInfo(rig.device, CL_PLATFORM_NAME, sizeof data, data, NULL), CL_INVALID_VALUE);
  strike(&rig);
}

static void leak_in_loop(Rig *rig) {
  for (int i = 0; i < 100; i++) {
    cl_event event;
    cl_mem buffer = buffer_of(rig, 0, 1024); /* leaks */
    fill(rig->queue, buffer, 1024, &event);
    if (fixed()) OK(clReleaseMemObject(buffer) | clReleaseEvent(event));
  }
}

static void leaks(void) {
  Rig rig = rig_with(0);
  cl_mem once = MAKE(clCreateBufferWithProperties, rig.context, NULL, 0, 1 << 20, NULL);
  void *shared = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, 2048, 0);
  leak_in_loop(&rig);
  if (fixed()) OK(clReleaseMemObject(once)), clSVMFree(rig.context, shared);
  strike(&rig);
}

/* Many buffers that stay in use are no growth. */
static void long_lived(void) {
  Rig rig = rig_with(0);
  cl_mem buffers[20];
  for (int i = 0; i < 20; i++) buffers[i] = buffer_of(&rig, 0, BYTES);
  for (int i = 0; i < 20; i++) {
    OK(clSetKernelArg(rig.bump, 0, sizeof *buffers, &buffers[i]));
    launch(rig.queue, rig.bump, 1);
  }
  strike(&rig);
}

static void killed(void) {
  Rig rig = rig_with(0);
  leak_in_loop(&rig);
  get(rig.queue, buffer_of(&rig, 0, BYTES), 0, BYTES, data);
  raise(SIGKILL);
}

/* The sub-buffer and the kernels keep the objects alive, so that the faults do not crash. */
static void late_use(void) {
  Rig rig = rig_with(0);
  cl_buffer_region region = {0, 1024};
  MAKE(clCreateSubBuffer, rig.buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
  if (!fixed()) OK(clReleaseMemObject(rig.buffer));
  launch(rig.queue, rig.bump, 1);
  get(rig.queue, rig.buffer, 0, BYTES, data);
  for (int i = fixed(); i < 2; i++) OK(clReleaseProgram(rig.program));
}

static _Atomic int called_back;

static void CL_CALLBACK on_done(cl_event event, cl_int status, void *unused) {
  INFO(cl_command_type, clGetEventInfo, event, CL_EVENT_COMMAND_TYPE);
  called_back = 1;
}

/* Objects that the program has released, and is lent again. */
static void lent(void) {
  Rig rig = rig_with(0);
  cl_event gate = MAKE(clCreateUserEvent, rig.context), event;
  launch_after(rig.queue, rig.bump, gate, &event);
  OK(clSetEventCallback(event, CL_COMPLETE, on_done, NULL));
  OK(clReleaseEvent(event));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  while (!called_back) usleep(1000);
  OK(clReleaseProgram(rig.program));
  cl_program program = INFO(cl_program, clGetKernelInfo, rig.bump, CL_KERNEL_PROGRAM);
  OK(clRetainProgram(program));
  OK(clReleaseProgram(program));
  for (int i = 0; i < 3; i++) OK(clReleaseDevice(rig.device));
}

static void race_of_queues(void) {
  Rig rig = rig_with(0);
  cl_event event;
  launch_after(rig.queue, rig.bump, NULL, &event);
  OK(clEnqueueReadBuffer(second_queue(&rig), rig.buffer, CL_TRUE, 0, BYTES, data, fixed(), fixed() ? &event : NULL, NULL));
  OK(clFinish(rig.queue));
}

static void race_out_of_order(void) {
  Rig rig = rig_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  launch(rig.queue, rig.bump, 1);
  if (fixed()) OK(clEnqueueBarrierWithWaitList(rig.queue, 0, NULL, NULL));
  launch(rig.queue, rig.spin, 1);
  OK(clFinish(rig.queue));
}

static void race_of_parts(void) {
  Rig rig = rig_with(0);
  cl_command_queue queues[] = {rig.queue, second_queue(&rig)};
  cl_buffer_region regions[] = {{0, 2048}, {fixed() ? 2048 : 1024, 2048}};
  for (int i = 0; i < 2; i++)
    fill(queues[i], MAKE(clCreateSubBuffer, rig.buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &regions[i]), 2048, NULL);
  OK(clFinish(queues[0]) | clFinish(queues[1]));
}

static void race_with_map(void) {
  Rig rig = rig_with(0);
  void *mapped = map(rig.queue, rig.buffer, CL_MAP_WRITE, BYTES);
  if (!fixed()) launch(rig.queue, rig.bump, 1);
  OK(clEnqueueUnmapMemObject(rig.queue, rig.buffer, mapped, 0, NULL, NULL));
  launch(rig.queue, rig.bump, 1);
  OK(clFinish(rig.queue));
}

/* Every way of sharing a buffer between two queues that is no race. */
static void sharing(void) {
  Rig rig = rig_with(0);
  cl_command_queue queues[] = {rig.queue, second_queue(&rig)};
  cl_program pairs = build(rig.context, PAIRS, NULL);
  cl_mem constant = MAKE(clCreateBuffer, rig.context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, BYTES, data);
  for (int i = 0; i < 2; i++) {
    launch(queues[i], pair(pairs, "copy", rig.buffer, buffer_of(&rig, 0, BYTES)), 1);
    launch(queues[i], pair(pairs, "hidden", constant, buffer_of(&rig, 0, BYTES)), 1);
  }
  OK(clFinish(queues[0]) | clFinish(queues[1]));

  cl_event event, gate = MAKE(clCreateUserEvent, rig.context);
  launch_after(queues[0], rig.bump, gate, &event);
  put(queues[1], rig.buffer, CL_TRUE, BYTES, data);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFlush(queues[0]));
  while (INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE) usleep(100);

  launch_after(queues[1], rig.bump, NULL, &event);
  OK(clSetEventCallback(event, CL_COMPLETE, on_done, NULL));
  OK(clFlush(queues[1]));
  while (!called_back) usleep(100);

  launch(queues[0], rig.bump, 1);
  OK(clEnqueueMarkerWithWaitList(queues[0], 0, NULL, &event));
  OK(clEnqueueBarrierWithWaitList(queues[1], 1, &event, NULL));
  OK(clFlush(queues[0]));
  get(queues[1], rig.buffer, 0, BYTES, data);
  put(queues[0], rig.buffer, CL_TRUE, BYTES, data);
}

static void unwritten(void) {
  Rig rig = rig_with(0);
  cl_mem other = buffer_of(&rig, 0, BYTES);
  cl_program pairs = build(rig.context, PAIRS, NULL);
  launch(rig.queue, fixed() ? pair(pairs, "copy", rig.buffer, other) : pair(pairs, "copy", other, rig.buffer), 1);
  get(rig.queue, other, 0, BYTES, data);
}

static void deprecated(void) {
  Rig rig = rig_with(0);
  for (int i = 0; i < 2; i++)
    OK(fixed() ? clEnqueueBarrierWithWaitList(rig.queue, 0, NULL, NULL) : clEnqueueBarrier(rig.queue));
  strike(&rig);
}

SCENES(SCENE(failures), SCENE(probing), SCENE(leaks), SCENE(long_lived), SCENE(killed), SCENE(late_use), SCENE(lent),
       SCENE(race_of_queues), SCENE(race_out_of_order), SCENE(race_of_parts), SCENE(race_with_map), SCENE(sharing),
       SCENE(unwritten), SCENE(deprecated))
