/* Ordinary work, whose counts and times the tests know. */
#include "fixture.h"

static void launches(void) {
  Rig rig = rig_with(0);
  int count = atoi(arguments[0]), first;
  launch(rig.queue, rig.bump, count);
  OK(clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, 0, sizeof first, &first, 0, NULL, NULL));
  EXPECT(first, count);
  printf("bumped %d\n", first);
}

/* Prints each launch's bracket on the host's clock, and the time that its event gives. */
static void own_times(void) {
  Rig rig = rig_with(CL_QUEUE_PROFILING_ENABLE);
  for (int i = 0; i < 50; i++) {
    cl_event event;
    unsigned long before = now_ns();
    launch_after(rig.queue, rig.spin, NULL, &event);
    OK(clWaitForEvents(1, &event));
    unsigned long after = now_ns();
    cl_ulong start = INFO(cl_ulong, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START);
    printf("launch %lu %lu %lu\n", before, after, INFO(cl_ulong, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END) - start);
    OK(clReleaseEvent(event));
  }
}

static void transfers(void) {
  Rig rig = rig_with(0);
  cl_command_queue queue = rig.queue;
  static char host[1 << 16];
  cl_mem big = MAKE(clCreateBuffer, rig.context, CL_MEM_READ_WRITE, sizeof host, NULL);
  size_t origin[3] = {0}, box[3] = {16, 4, 2}, pixels[3] = {8, 4, 1};
  int pattern = 7;
  OK(clEnqueueWriteBuffer(queue, big, CL_FALSE, 0, sizeof host, host, 0, NULL, NULL));
  OK(clEnqueueWriteBufferRect(queue, big, CL_TRUE, origin, origin, box, 0, 0, 0, 0, host, 0, NULL, NULL));
  OK(clEnqueueCopyBuffer(queue, big, rig.buffer, 0, 0, 1024, 0, NULL, NULL));
  OK(clEnqueueFillBuffer(queue, big, &pattern, sizeof pattern, 0, 256, 0, NULL, NULL));
  OK(clEnqueueReadBuffer(queue, big, CL_TRUE, 0, 1000, host, 0, NULL, NULL));
  void *mapped = clEnqueueMapBuffer(queue, big, CL_TRUE, CL_MAP_READ, 0, 512, 0, NULL, NULL, NULL);
  OK(clEnqueueUnmapMemObject(queue, big, mapped, 0, NULL, NULL));
  cl_image_format format = {CL_RGBA, CL_FLOAT};
  cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 4};
  cl_mem image = MAKE(clCreateImage, rig.context, CL_MEM_READ_WRITE, &format, &shape, NULL);
  OK(clEnqueueWriteImage(queue, image, CL_TRUE, origin, pixels, 0, 0, host, 0, NULL, NULL));
  OK(clFinish(queue));
}

/* Queues made in every way; the last is out of order, with a launch stuck before the others. */
static void queues(void) {
  Rig rig = rig_with(0);
  cl_queue_properties empty[] = {0}, none[] = {CL_QUEUE_PROPERTIES, 0, 0};
  cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
  cl_queue_properties unordered[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
  const cl_queue_properties *lists[] = {NULL, empty, none, profiled, unordered};
  cl_command_queue queue = NULL;
  for (int i = 0; i < 5; i++) {
    queue = MAKE(clCreateCommandQueueWithProperties, rig.context, rig.device, lists[i]);
    launch(queue, rig.bump, 1);
    OK(clFinish(queue));
  }
  cl_event gate = MAKE(clCreateUserEvent, rig.context);
  launch_after(queue, rig.bump, gate, NULL);
  launch(queue, rig.bump, 3);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(queue));
}

/* Two kernels of one name, made in every way, with handles reused; one is awaited by polling. */
static void same_name(void) {
  Rig rig = rig_with(0);
  const char *text = "kernel void twin(global int *data, int by) { data[0] += by * FACTOR; }";
  cl_program first = build(rig.context, text, "-DFACTOR=2"), second = build(rig.context, text, "-DFACTOR=3");
  for (int i = 0; i < 3; i++) {
    cl_kernel kernel = kernel_of(first, "twin", rig.buffer, 1);
    launch(rig.queue, kernel, 1);
    OK(clFinish(rig.queue));
    OK(clReleaseKernel(kernel));
    OK(clCreateKernelsInProgram(second, 1, &kernel, NULL));
    OK(clSetKernelArg(kernel, 0, sizeof rig.buffer, &rig.buffer));
    set_int(kernel, 1);
    cl_event event;
    launch(rig.queue, kernel, 1);
    launch_after(rig.queue, kernel, NULL, &event);
    OK(clFlush(rig.queue));
    while (INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) != CL_COMPLETE) usleep(1000);
    OK(clReleaseEvent(event));
    OK(clReleaseKernel(kernel));
  }
}

/* A read that waits for a long kernel, then half a second of nothing. */
static void read_behind_kernel(void) {
  Rig rig = rig_with(0);
  int first;
  set_int(rig.spin, 2000000);
  for (int i = 0; i < 2; i++) {
    launch(rig.queue, rig.spin, 1);
    OK(clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, 0, sizeof first, &first, 0, NULL, NULL));
    if (i == 0) usleep(500000);
  }
}

static void memory(void) {
  Rig rig = rig_with(0);
  cl_mem parent = MAKE(clCreateBuffer, rig.context, CL_MEM_READ_WRITE, 1 << 20, NULL);
  cl_buffer_region region = {0, 8192};
  cl_mem part = MAKE(clCreateSubBuffer, parent, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region);
  OK(clReleaseMemObject(parent));
  for (int i = 0; i < 3; i++) OK(clReleaseMemObject(MAKE(clCreateBuffer, rig.context, CL_MEM_READ_WRITE, 2 << 20, NULL)));
  OK(clReleaseMemObject(part));
}

static void mistakes(void) {
  Rig rig = rig_with(0);
  EXPECT(clCreateBuffer(rig.context, CL_MEM_READ_ONLY | 1ul << 50, 0, NULL, NULL), NULL);
  size_t global = 64, local = 48;
  EXPECT(clEnqueueNDRangeKernel(rig.queue, rig.bump, 1, NULL, &global, &local, 0, NULL, NULL), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT(clGetDeviceInfo(rig.device, 0x7777, 0, NULL, &global), CL_INVALID_VALUE);
  const char *pieces[] = {"kernel void broken() { ", "undeclared_name = 1; } ignored"};
  size_t lengths[] = {0, 22};
  cl_program program = MAKE(clCreateProgramWithSource, rig.context, 2, pieces, lengths);
  EXPECT(clBuildProgram(program, 0, NULL, "-DQUOTED=\"x\"", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
}

/* One variable is both the wait list and the new event; then a wait list longer than a chunk. */
static void wait_lists(void) {
  Rig rig = rig_with(0);
  size_t items = ITEMS;
  static cl_event events[20000];
  launch_after(rig.queue, rig.bump, NULL, events);
  OK(clEnqueueNDRangeKernel(rig.queue, rig.bump, 1, NULL, &items, NULL, 1, events, events));
  OK(clFinish(rig.queue));
  for (int i = 1; i < 20000; i++) {
    events[i] = MAKE(clCreateUserEvent, rig.context);
    OK(clSetUserEventStatus(events[i], CL_COMPLETE));
  }
  OK(clWaitForEvents(20000, events));
}

static void set_arguments(void) {
  Rig rig = rig_with(0);
  for (int i = 0, count = atoi(arguments[0]); i < count; i++) set_int(rig.bump, i);
  launch(rig.queue, rig.bump, 1);
  OK(clFinish(rig.queue));
  puts("done");
}

SCENES(SCENE(launches), SCENE(own_times), SCENE(transfers), SCENE(queues), SCENE(same_name),
       SCENE(read_behind_kernel), SCENE(memory), SCENE(mistakes), SCENE(wait_lists), SCENE(set_arguments))
