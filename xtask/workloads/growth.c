/* Programs that grow along one dimension: growth SCENE SIZE, on the first device there is.
 *
 *   growth list                 names the scenes
 *   growth measure COMMAND...   runs a command, and prints its CPU nanoseconds and peak memory in KiB
 */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(status) if (status) exit((fprintf(stderr, "line %d failed\n", __LINE__), 1))
#define EACH for (long step = 0; step < size; step++)

static long size;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;
static cl_mem cells;
/* One for each step. */
static cl_event *events;
static int host_word;

static cl_command_queue new_queue(cl_queue_properties flags) {
  const cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, flags, 0};
  return clCreateCommandQueueWithProperties(context, device, list, NULL);
}

static cl_mem new_buffer(size_t bytes) { return clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, NULL); }
static void point_at(cl_mem buffer) { MUST(clSetKernelArg(kernel, 0, sizeof buffer, &buffer)); }

static void launch(cl_command_queue on, cl_event after, cl_event *event) {
  const size_t items = 1;
  MUST(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &items, &items, after != NULL, after ? &after : NULL, event));
}

/* Keeps the backlog short. */
static void pace(long step) { MUST(step % 64 == 63 && clFinish(queue)); }
static void paced_launch(long step, cl_event *event) { launch(queue, NULL, event), pace(step); }

/* Nothing can finish until every command is enqueued. Each has a buffer of its own. */
static void behind_a_gate(cl_command_queue shared, int is_chain) {
  cl_event gate = clCreateUserEvent(context, NULL);
  EACH {
    cl_mem buffer = new_buffer(16);
    point_at(buffer);
    launch(shared ? shared : new_queue(0), is_chain && step ? events[step - 1] : gate, events + step);
    clReleaseMemObject(buffer);
  }
  MUST(clSetUserEventStatus(gate, CL_COMPLETE) || clWaitForEvents(size, events));
}

static void launches(void) { EACH paced_launch(step, NULL); }
static void unordered_backlog(void) { behind_a_gate(new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), 1); }
static void ordered_backlog(void) { behind_a_gate(queue, 1); }
static void backlog_of_queues(void) { behind_a_gate(NULL, 0); }
static void live_buffers(void) { EACH point_at(new_buffer(16 + step)), paced_launch(step, NULL); }

static void live_queues(void) {
  EACH {
    cl_command_queue own = new_queue(0);
    launch(own, NULL, NULL);
    MUST(clFinish(own));
  }
}

static void programs(void) {
  EACH {
    char text[64];
    sprintf(text, "kernel void k%ld(void) {}", step);
    clReleaseProgram(clCreateProgramWithSource(context, 1, &(const char *){text}, NULL, NULL));
  }
}

static void long_wait_list(void) {
  EACH paced_launch(step, events + step);
  MUST(clEnqueueMarkerWithWaitList(queue, size, events, NULL) || clWaitForEvents(size, events));
}

static void user_events(void) {
  EACH launch(queue, events[step] = clCreateUserEvent(context, NULL), NULL);
  EACH MUST(clSetUserEventStatus(events[step], CL_COMPLETE));
}

static void unfinished_reads(void) {
  int *results = calloc(size, sizeof *results);
  cl_event gate = clCreateUserEvent(context, NULL);
  launch(queue, gate, NULL);
  EACH {
    MUST(clEnqueueReadBuffer(queue, cells, CL_FALSE, 0, 4, results + step, 0, NULL, NULL));
    MUST(clEnqueueWriteBuffer(queue, cells, CL_FALSE, 0, 4, &host_word, 0, NULL, NULL));
  }
  MUST(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void open_mappings(void) {
  cl_mem whole = new_buffer(16 * size + 16);
  EACH MUST(!clEnqueueMapBuffer(queue, whole, CL_TRUE, CL_MAP_READ, 16 * step, 16, 0, NULL, NULL, NULL));
}

static void shared_memory(void) {
  EACH {
    MUST(clSetKernelArgSVMPointer(kernel, 0, clSVMAlloc(context, CL_MEM_READ_WRITE, 16, 0)));
    paced_launch(step, NULL);
  }
}

static void open_ranges(void) {
  int (*begin)(const char *, const char *, const char *) = dlsym(RTLD_DEFAULT, "amdtBeginMarker");
  EACH {
    char name[32];
    sprintf(name, "range %ld", step);
    if (begin) begin(name, NULL, NULL);
    paced_launch(step, NULL);
  }
}

static void *one_call(void *unused) { return launch(queue, NULL, NULL), NULL; }

static void short_threads(void) {
  EACH {
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, one_call, NULL) || pthread_join(thread, NULL));
    pace(step);
  }
}

static void failures(void) { EACH MUST(!clSetKernelArg(kernel, 1 + step, sizeof cells, &cells)); }

#define SCENE(function) {#function, function}
static const struct { const char *name; void (*play)(void); } SCENES[] = {
    SCENE(launches), SCENE(unordered_backlog), SCENE(ordered_backlog), SCENE(backlog_of_queues), SCENE(live_buffers),
    SCENE(live_queues), SCENE(programs), SCENE(long_wait_list), SCENE(user_events), SCENE(unfinished_reads),
    SCENE(open_mappings), SCENE(shared_memory), SCENE(open_ranges), SCENE(short_threads), SCENE(failures), {NULL}};

static int measure(char **words) {
  struct rusage used;
  int status;
  pid_t child = fork();
  if (!child) dup2(open("/dev/null", O_WRONLY), 1), execvp(words[0], words), _exit(127);
  MUST(wait4(child, &status, 0, &used) < 0);
  double seconds = used.ru_utime.tv_sec + used.ru_stime.tv_sec + (used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
  printf("%.0f %ld\n", seconds * 1e9, used.ru_maxrss);
  return status != 0;
}

static void set_up(void) {
  cl_platform_id platforms[16];
  cl_uint found;
  MUST(clGetPlatformIDs(16, platforms, &found));
  for (cl_uint i = 0; i < found && !device; i++) clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  const char *source = "kernel void count(global int *cells) { ++*cells; }";
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  MUST(clBuildProgram(program, 0, NULL, "", NULL, NULL));
  queue = new_queue(0), kernel = clCreateKernel(program, "count", NULL), events = calloc(size, sizeof *events);
  point_at(cells = new_buffer(16));
  launch(queue, NULL, NULL);
  MUST(clFinish(queue));
}

int main(int argc, char **argv) {
  MUST(argc < 2);
  if (!strcmp(argv[1], "measure")) return measure(argv + 2);
  for (int i = 0; SCENES[i].name; i++) {
    if (argc == 2) puts(SCENES[i].name);
    else if (!strcmp(argv[1], SCENES[i].name)) return size = atol(argv[2]), set_up(), SCENES[i].play(), clFinish(queue);
  }
  return argc != 2;
}
