/* What the test programs share. Each program holds scenes, and its first argument names one. */
#pragma once
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static inline void expect(long got, long wanted, const char *what, int line) {
  if (got == wanted) return;
  fprintf(stderr, "line %d: %s is %ld, not %ld\n", line, what, got, wanted);
  _exit(99);
}

#define EXPECT(value, wanted) expect((long)(value), (long)(wanted), #value, __LINE__)
#define OK(call) EXPECT(call, CL_SUCCESS)
/* Calls a constructor without its last argument. */
#define MAKE(function, ...)                                  \
  ({                                                         \
    cl_int made_ = 1;                                        \
    __auto_type object_ = function(__VA_ARGS__, &made_);     \
    expect(made_, CL_SUCCESS, #function, __LINE__);          \
    object_;                                                 \
  })
/* The answer of a query, given its arguments up to the name. */
#define INFO(type, function, ...)                            \
  ({                                                         \
    type answer_;                                            \
    OK(function(__VA_ARGS__, sizeof answer_, &answer_, NULL)); \
    answer_;                                                 \
  })

static const char KERNELS[] =
    "kernel void bump(global int *data, int by) { data[get_global_id(0)] += by; }\n"
    "kernel void spin(global uint *data, int rounds) {\n"
    "  uint x = data[get_global_id(0)];\n"
    "  for (int i = 0; i < rounds; i++) x = (x ^ x >> 7) * 2654435761u + i;\n"
    "  data[get_global_id(0)] = x;\n"
    "}\n";

enum { ITEMS = 64, BYTES = 4096 };

typedef struct {
  cl_platform_id platform;
  cl_device_id device;
  cl_context context;
  cl_command_queue queue;
  cl_program program;
  cl_mem buffer;
  cl_kernel bump, spin;
} Rig;

static inline unsigned long now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000ul + time.tv_nsec;
}

static inline cl_program build(cl_context context, const char *text, const char *options) {
  cl_program program = MAKE(clCreateProgramWithSource, context, 1, &text, NULL);
  OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
  return program;
}

static inline void set_int(cl_kernel kernel, int value) { OK(clSetKernelArg(kernel, 1, sizeof value, &value)); }

/* A kernel that takes a buffer and an int. */
static inline cl_kernel kernel_of(cl_program program, const char *name, cl_mem buffer, int value) {
  cl_kernel kernel = MAKE(clCreateKernel, program, name);
  OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  set_int(kernel, value);
  return kernel;
}

static inline Rig rig_on(cl_device_id device, cl_command_queue_properties flags) {
  static int zeros[BYTES / sizeof(int)];
  Rig rig = {.device = device};
  rig.context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
  rig.queue = MAKE(clCreateCommandQueue, rig.context, device, flags);
  rig.program = build(rig.context, KERNELS, NULL);
  rig.buffer = MAKE(clCreateBuffer, rig.context, CL_MEM_COPY_HOST_PTR, BYTES, zeros);
  rig.bump = kernel_of(rig.program, "bump", rig.buffer, 1);
  rig.spin = kernel_of(rig.program, "spin", rig.buffer, 20000);
  return rig;
}

/* On the first device of the first platform. */
static inline Rig rig_with(cl_command_queue_properties flags) {
  cl_platform_id platform;
  cl_device_id device;
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  Rig rig = rig_on(device, flags);
  rig.platform = platform;
  return rig;
}

static inline void launch_after(cl_command_queue queue, cl_kernel kernel, cl_event before, cl_event *event) {
  size_t items = ITEMS;
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, before != NULL, before ? &before : NULL, event));
}

static inline void launch(cl_command_queue queue, cl_kernel kernel, int times) {
  while (times--) launch_after(queue, kernel, NULL, NULL);
}

typedef struct {
  const char *name;
  void (*play)(void);
} Scene;

/* The arguments after the scene's name. */
static char **arguments __attribute__((unused));

#define SCENE(function) {#function, function}
#define SCENES(...)                                                  \
  int main(int argc, char **argv) {                                  \
    const Scene scenes[] = {__VA_ARGS__};                            \
    setvbuf(stdout, NULL, _IOLBF, 0);                                \
    arguments = argv + 2;                                            \
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) \
      if (!strcmp(argv[1], scenes[i].name)) return scenes[i].play(), 0;     \
    return fputs("no such scene\n", stderr), 98;                     \
  }
