/* Prints all that a program could notice of a profiler. Bare and traced, the output is the same. */
#include "fixture.h"
#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>

#define SHOW(value) printf("%s = %ld\n", #value, (long)(value))

static void show_queue(cl_command_queue queue, Rig rig) {
  cl_ulong list[8] = {77, 77, 77, 77, 77, 77, 77, 77}, stamp = 77;
  size_t size = 77;
  cl_event event;
  SHOW(INFO(cl_ulong, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES));
  SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size));
  printf("%zu: %lu %lu %lu %lu\n", size, list[0], list[1], list[2], list[3]);
  SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 4, list, NULL));
  SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, 4, list, NULL));
  launch_after(queue, rig.bump, NULL, &event);
  OK(clFinish(queue));
  SHOW(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof stamp, &stamp, NULL));
  SHOW(stamp == 77);
}

static void queue_properties(void) {
  Rig rig = rig_with(0);
  cl_queue_properties lists[][3] = {
      {0}, {CL_QUEUE_PROPERTIES, 0, 0}, {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0},
      {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0}};
  show_queue(rig.queue, rig);
  show_queue(MAKE(clCreateCommandQueueWithProperties, rig.context, rig.device, NULL), rig);
  for (int i = 0; i < 4; i++) show_queue(MAKE(clCreateCommandQueueWithProperties, rig.context, rig.device, lists[i]), rig);
  cl_int status = 77;
  SHOW(clCreateCommandQueueWithProperties(rig.context, rig.device, (cl_queue_properties[]){0x7777, 1, 0}, &status) != NULL);
  SHOW(status);
  SHOW(clCreateCommandQueue(rig.context, rig.device, 1 << 20, &status) != NULL);
  SHOW(status);
}

static volatile int destroyed;
static void on_destroyed(cl_mem memory, void *data) { destroyed++; }

/* A driver's own threads let go of a finished command a little after it has finished. */
static void finish_and_rest(cl_command_queue queue) {
  OK(clFinish(queue));
  usleep(150000);
}

static void references(void) {
  Rig rig = rig_with(0);
  cl_event gate = MAKE(clCreateUserEvent, rig.context), event;
  launch_after(rig.queue, rig.bump, gate, &event);
  SHOW(INFO(cl_uint, clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  launch(rig.queue, rig.bump, 5);
  finish_and_rest(rig.queue);
  SHOW(INFO(cl_uint, clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT));
  SHOW(INFO(cl_uint, clGetCommandQueueInfo, rig.queue, CL_QUEUE_REFERENCE_COUNT));
  SHOW(INFO(cl_uint, clGetContextInfo, rig.context, CL_CONTEXT_REFERENCE_COUNT));
  SHOW(INFO(cl_uint, clGetMemObjectInfo, rig.buffer, CL_MEM_REFERENCE_COUNT));
  SHOW(INFO(cl_uint, clGetKernelInfo, rig.bump, CL_KERNEL_REFERENCE_COUNT));

  cl_mem doomed = MAKE(clCreateBuffer, rig.context, CL_MEM_READ_WRITE, 64, NULL);
  OK(clSetMemObjectDestructorCallback(doomed, on_destroyed, NULL));
  OK(clEnqueueCopyBuffer(rig.queue, rig.buffer, doomed, 0, 0, 64, 0, NULL, NULL));
  finish_and_rest(rig.queue);
  OK(clReleaseMemObject(doomed));
  /* Some drivers call back from a thread of their own. */
  for (int i = 0; i < 5000 && !destroyed; i++) usleep(1000);
  SHOW(destroyed);
  char options[64] = "unwritten";
  SHOW(clGetProgramBuildInfo(rig.program, rig.device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options, NULL));
  puts(options);
}

/* Calls that fail before the driver follows their wild pointers. */
static void wild_pointers(void) {
  Rig rig = rig_with(0);
  void *wild = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  cl_event event = (cl_event)77;
  cl_int status = 77;
  size_t size = 77;
  cl_uint count = 77;
  SHOW(clSetKernelArg(NULL, 0, 1ul << 40, wild));
  SHOW(clSetKernelArg(rig.bump, 99, 4, wild));
  SHOW(clEnqueueNDRangeKernel(NULL, rig.bump, -1, wild, wild, wild, -1, wild, &event));
  SHOW(clEnqueueReadBufferRect(NULL, rig.buffer, CL_TRUE, wild, wild, wild, 0, 0, 0, 0, wild, 2, wild, wild));
  SHOW(clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, BYTES, 4, &status, 0, NULL, &event));
  SHOW(clCreateProgramWithSource(NULL, 3, wild, wild, NULL));
  SHOW(clCreateCommandQueueWithProperties(NULL, rig.device, wild, NULL));
  SHOW(clCreateImage(NULL, 0, wild, wild, wild, NULL));
  SHOW(clCreateKernel(NULL, wild, NULL));
  SHOW(clBuildProgram(NULL, 1, wild, wild, NULL, NULL));
  SHOW(clGetDeviceInfo(NULL, CL_DEVICE_NAME, 100, wild, wild));
  SHOW(clGetDeviceInfo(rig.device, 0x7777, 0, NULL, &size));
  SHOW(clGetDeviceIDs(rig.platform, CL_DEVICE_TYPE_ALL, 0, NULL, NULL));
  SHOW(clGetDeviceIDs(rig.platform, CL_DEVICE_TYPE_ALL, 0, wild, &count));
  SHOW(clGetEventProfilingInfo(NULL, CL_PROFILING_COMMAND_END, 8, wild, wild));
  SHOW(clGetEventInfo(NULL, CL_EVENT_REFERENCE_COUNT, 4, wild, wild));
  printf("%ld %d %zu %u\n", (long)event, status, size, count);
}

static void process_state(void) {
  Rig rig = rig_with(0);
  int changed = 0;
  for (int i = 0; i < 300000; i++) {
    errno = EDOM;
    set_int(rig.bump, i);
    if (i % 1000 == 0) clSetKernelArg(NULL, 0, 4, (void *)8);
    changed += errno != EDOM;
  }
  SHOW(changed);
  launch(rig.queue, rig.bump, 1);
  OK(clFinish(rig.queue));
  SHOW(open("/dev/null", O_RDONLY));
  sigset_t mask;
  struct sigaction action;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  for (int signal = 1; signal < 32; signal++)
    if (!sigaction(signal, NULL, &action))
      printf("%d: %d %d %d\n", signal, sigismember(&mask, signal), action.sa_handler == SIG_IGN, action.sa_handler == SIG_DFL);
}

static unsigned long seed;

static unsigned draw(unsigned below) {
  seed = seed * 6364136223846793005ul + 1442695040888963407ul;
  return (seed >> 33) % below;
}

/* Random calls, about a third of them invalid in a way that drivers must reject. */
static void random_calls(void) {
  enum { SLOTS = 4 };
  Rig rig = rig_with(0);
  cl_command_queue queues[SLOTS] = {rig.queue};
  cl_mem buffers[SLOTS] = {0};
  cl_event events[SLOTS] = {0};
  static int host[BYTES / sizeof(int)];
  seed = atol(arguments[0]);
  for (int step = 0; step < 600; step++) {
    cl_command_queue *slot = queues + draw(SLOTS), queue = *slot;
    cl_mem *buffer = buffers + draw(SLOTS), other = buffers[draw(SLOTS)];
    cl_event *kept = events + draw(SLOTS), event = NULL, *wanted = draw(2) ? &event : NULL;
    cl_event before = events[draw(SLOTS)], *list = before ? &before : NULL;
    size_t offset = draw(5) * 1024, size = 256 << draw(4), written = 77, items = ITEMS, group = 1 + draw(20);
    cl_ulong answer[4] = {77, 77, 77, 77};
    cl_int status = 77, value = draw(100);
    unsigned choice = draw(15);
    switch (choice) {
      case 0: {
        cl_queue_properties flags = draw(2) * CL_QUEUE_PROFILING_ENABLE, properties[] = {CL_QUEUE_PROPERTIES, flags, 0};
        if (queue) OK(clReleaseCommandQueue(queue));
        *slot = draw(2) ? clCreateCommandQueue(rig.context, rig.device, flags, &status)
                        : clCreateCommandQueueWithProperties(rig.context, rig.device, draw(3) ? properties + 2 * draw(2) : NULL, &status);
        break;
      }
      case 1:
        if (*buffer) OK(clReleaseMemObject(*buffer));
        *buffer = clCreateBuffer(rig.context, CL_MEM_COPY_HOST_PTR, draw(5) ? BYTES : 0, host, draw(2) ? &status : NULL);
        break;
      case 2: status = clEnqueueWriteBuffer(queue, *buffer, draw(2), offset, size, host, !!list, list, wanted); break;
      case 3: status = clEnqueueReadBuffer(queue, *buffer, draw(2), offset, size, host, !!list, list, wanted); break;
      case 4: status = clEnqueueCopyBuffer(queue, *buffer, other, offset, 0, size, !!list, list, wanted); break;
      case 5: status = clEnqueueFillBuffer(queue, *buffer, &value, 3 + draw(2), offset, size, !!list, list, wanted); break;
      case 6: case 7:
        OK(clSetKernelArg(rig.bump, 0, sizeof other, other ? &other : &rig.buffer));
        status = clEnqueueNDRangeKernel(queue, rig.bump, draw(6) > 0, NULL, &items, &group, !!list, list, wanted);
        break;
      case 8: status = clSetKernelArg(rig.bump, 1 + draw(2), sizeof value, &value); break;
      case 9: status = clEnqueueMarkerWithWaitList(queue, !!list, list, wanted); break;
      case 10: case 11:
        status = clGetCommandQueueInfo(queue, draw(2) ? CL_QUEUE_PROPERTIES : CL_QUEUE_PROPERTIES_ARRAY, 8 * draw(5), draw(4) ? answer : NULL, draw(2) ? &written : NULL);
        /* What a failed query leaves in its size is the driver's whim. */
        if (status) written = 0;
        break;
      case 12:
        status = clGetEventProfilingInfo(*kept, CL_PROFILING_COMMAND_QUEUED + draw(4), 8, answer, &written);
        answer[0] = answer[0] == 77;
        break;
      case 13: status = clGetEventInfo(*kept, CL_EVENT_COMMAND_TYPE, draw(8), answer, &written); break;
      case 14:
        if (*buffer && queue) {
          void *mapped = clEnqueueMapBuffer(queue, *buffer, CL_TRUE, CL_MAP_READ, offset, size, !!list, list, wanted, &status);
          if (mapped) answer[0] = *(int *)mapped, OK(clEnqueueUnmapMemObject(queue, *buffer, mapped, 0, NULL, NULL));
        }
    }
    if (choice && queue) OK(clFinish(queue));
    if (event && *kept) OK(clReleaseEvent(*kept));
    if (event) *kept = event;
    unsigned sum = 0;
    for (size_t i = 0; i < BYTES / sizeof(int); i++) sum = sum * 31 + host[i];
    printf("%u: %d %d %zu %lu %lu %lu %u\n", choice, status, event != NULL, written, answer[0], answer[1], answer[2], sum);
  }
}

SCENES(SCENE(queue_properties), SCENE(references), SCENE(wild_pointers), SCENE(process_state), SCENE(random_calls))
