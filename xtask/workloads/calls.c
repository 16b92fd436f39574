/* The overhead yardstick: calls MODE COUNT THREADS, on the first device there is.
 * Prints the wall nanoseconds per operation of one thread, and the process's peak memory in KiB.
 *
 *   setarg   set a kernel's integer argument to a new value
 *   launch   launch a tiny kernel with no event, and finish after every hundred
 *   timed    the same, reading each launch's four timestamps: the floor for timing every launch
 */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MUST(status) if (status) exit((fprintf(stderr, "line %d failed\n", __LINE__), 1))

enum { GROUP = 100, MAX_THREADS = 256 };

static struct {
  const char *mode;
  long count;
  cl_device_id device;
  cl_context context;
  cl_program program;
  pthread_barrier_t start;
} job;

static void launch_group(cl_command_queue queue, cl_kernel kernel, cl_event *events) {
  const size_t items = 64;
  for (int i = 0; i < GROUP; i++)
    MUST(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, events ? events + i : NULL));
  MUST(clFinish(queue));
  for (cl_event *event = events; events && event < events + GROUP; event++) {
    cl_ulong stamps[4];
    for (int i = 0; i < 4; i++)
      MUST(clGetEventProfilingInfo(*event, CL_PROFILING_COMMAND_QUEUED + i, sizeof *stamps, stamps + i, NULL));
    MUST(clReleaseEvent(*event));
  }
}

static void *measure(void *nanoseconds) {
  cl_event storage[GROUP], *events = strcmp(job.mode, "timed") ? NULL : storage;
  const cl_queue_properties profiling[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
  cl_command_queue queue = clCreateCommandQueueWithProperties(job.context, job.device, events ? profiling : NULL, NULL);
  cl_mem cells = clCreateBuffer(job.context, CL_MEM_READ_WRITE, 4096, NULL, NULL);
  cl_kernel kernel = clCreateKernel(job.program, "fill", NULL);
  cl_int number = 0;
  MUST(clSetKernelArg(kernel, 0, sizeof cells, &cells) || clSetKernelArg(kernel, 1, sizeof number, &number));
  /* Some drivers compile at the first launch. */
  launch_group(queue, kernel, events);

  struct timespec from, to;
  pthread_barrier_wait(&job.start);
  clock_gettime(CLOCK_MONOTONIC, &from);
  if (strcmp(job.mode, "setarg"))
    for (long left = job.count; left > 0; left -= GROUP) launch_group(queue, kernel, events);
  else
    for (number = 0; number < job.count; number++) MUST(clSetKernelArg(kernel, 1, sizeof number, &number));
  clock_gettime(CLOCK_MONOTONIC, &to);
  *(double *)nanoseconds = (to.tv_sec - from.tv_sec) * 1e9 + (to.tv_nsec - from.tv_nsec);
  return NULL;
}

static long peak_kib(void) {
  char line[256];
  long kib = 0;
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &kib);
  return kib;
}

int main(int argc, char **argv) {
  MUST(argc != 4);
  int threads = atoi(argv[3]);
  MUST(threads < 1 || threads > MAX_THREADS);
  job.mode = argv[1];
  job.count = atol(argv[2]);

  cl_platform_id platforms[16];
  cl_uint found;
  MUST(clGetPlatformIDs(16, platforms, &found));
  for (cl_uint i = 0; i < found && !job.device; i++) clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &job.device, NULL);
  const char *source = "kernel void fill(global int *cells, int number) { cells[get_global_id(0)] = number; }";
  job.context = clCreateContext(NULL, 1, &job.device, NULL, NULL, NULL);
  job.program = clCreateProgramWithSource(job.context, 1, &source, NULL, NULL);
  MUST(clBuildProgram(job.program, 0, NULL, "", NULL, NULL));

  pthread_t ids[MAX_THREADS];
  double each[MAX_THREADS], sum = 0;
  pthread_barrier_init(&job.start, NULL, threads);
  for (int i = 0; i < threads; i++) MUST(pthread_create(ids + i, NULL, measure, each + i));
  for (int i = 0; i < threads; i++) pthread_join(ids[i], NULL), sum += each[i];
  printf("%.2f %ld\n", sum / threads / job.count, peak_kib());
}
