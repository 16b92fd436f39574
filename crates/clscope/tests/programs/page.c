/* Runs whose timelines are known. */
#include "fixture.h"
#include <sys/prctl.h>

static void *second_thread(void *rig) {
  prctl(PR_SET_NAME, "<b>helper</b>");
  for (int i = 0; i < 7; i++) INFO(size_t, clGetMemObjectInfo, ((Rig *)rig)->buffer, CL_MEM_SIZE);
  return NULL;
}

/* write → spin → read, each waiting for the last across two sub-devices; then one call that fails. */
static void graph(void) {
  static int data[BYTES / sizeof(int)];
  cl_platform_id platform;
  cl_device_id device, parts[2];
  cl_device_partition_property counts[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  OK(clCreateSubDevices(device, counts, 2, parts, NULL));
  Rig rig = {.context = MAKE(clCreateContext, NULL, 2, parts, NULL, NULL)};
  cl_command_queue first = MAKE(clCreateCommandQueue, rig.context, parts[0], 0);
  cl_command_queue second = MAKE(clCreateCommandQueue, rig.context, parts[1], 0);
  const char *text = "/* </script><img src=x onerror=\"document.title='broken'\"> \xff */\n"
                     "kernel void spin(global uint *data, int rounds) {\n"
                     "  for (int i = 0; i < rounds; i++) data[get_global_id(0)] ^= data[0] * 2654435761u + i;\n"
                     "}\n";
  rig.program = build(rig.context, text, "-DTAG=<i>x</i>");
  rig.buffer = MAKE(clCreateBuffer, rig.context, 0, BYTES, NULL);
  cl_mem large = MAKE(clCreateBuffer, rig.context, 0, 1 << 20, NULL);
  rig.spin = kernel_of(rig.program, "spin", rig.buffer, 12345);
  cl_event written, spun;
  OK(clEnqueueWriteBuffer(first, rig.buffer, CL_FALSE, 0, BYTES, data, 0, NULL, &written));
  launch_after(second, rig.spin, written, &spun);
  set_int(rig.spin, 1);
  OK(clEnqueueReadBuffer(first, rig.buffer, CL_TRUE, 0, BYTES, data, 1, &spun, NULL));
  OK(clReleaseMemObject(large));
  pthread_t thread;
  pthread_create(&thread, NULL, second_thread, &rig);
  pthread_join(thread, NULL);
  EXPECT(clSetKernelArg(rig.spin, 9, 0, NULL), CL_INVALID_ARG_INDEX);
}

/* COUNT launches, each after setting its argument to its number. The last is by far the slowest. */
static void many(void) {
  Rig rig = rig_with(0);
  for (int i = 0, count = atoi(arguments[0]); i < count; i++) {
    set_int(rig.bump, i);
    launch(rig.queue, rig.bump, 1);
    if (i % 1000 == 999) OK(clFinish(rig.queue));
  }
  set_int(rig.spin, 500000);
  launch(rig.queue, rig.spin, 1);
  OK(clFinish(rig.queue));
}

/* A user event takes the place, and perhaps the handle, of a launch's event. Only one launch waits for another. */
static void reused_events(void) {
  Rig rig = rig_with(0);
  cl_event event;
  for (int i = 0; i < 10; i++) {
    launch_after(rig.queue, rig.bump, NULL, &event);
    OK(clFinish(rig.queue));
    OK(clReleaseEvent(event));
    usleep(20000);
    event = MAKE(clCreateUserEvent, rig.context);
    launch_after(rig.queue, rig.bump, event, NULL);
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    OK(clReleaseEvent(event));
  }
  launch_after(rig.queue, rig.bump, NULL, &event);
  launch_after(rig.queue, rig.bump, event, NULL);
  OK(clFinish(rig.queue));
}

/* Is killed while it waits for a launch that can never start. */
static void hang(void) {
  Rig rig = rig_with(0);
  launch_after(rig.queue, rig.bump, MAKE(clCreateUserEvent, rig.context), NULL);
  puts("waiting");
  clFinish(rig.queue);
}

SCENES(SCENE(graph), SCENE(many), SCENE(reused_events), SCENE(hang))
