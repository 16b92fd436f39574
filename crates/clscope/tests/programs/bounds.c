/* Kernels that are each bound by one thing. Each scene prints its kernels' median times. */
#include "fixture.h"

static const char SOURCE[] =
    "kernel void copy(global float4 *to, global const float4 *from) {\n"
    "  to[get_global_id(0)] = from[get_global_id(0)];\n"
    "}\n"
    "kernel void madd(global float *out, int rounds) {\n"
    "  float8 x = (float8)(0, 1, 2, 3, 4, 5, 6, 7) + (float)get_global_id(0);\n"
    "#pragma unroll 16\n"
    "  for (int i = 0; i < rounds; i++) x = fma(x, 0.999f, 0.5f);\n"
    "  out[get_global_id(0)] = dot(x.lo, x.hi);\n"
    "}\n"
    "kernel void link(global uint *next, int mask) {\n"
    "  next[get_global_id(0)] = (get_global_id(0) * 1664525u + 1013904223u) & mask;\n"
    "}\n"
    "kernel void chase(global uint *next, int steps, global uint *out) {\n"
    "  uint at = out[get_global_id(0)];\n"
    "  for (int i = 0; i < steps; i++) at = next[at];\n"
    "  out[get_global_id(0)] = at;\n"
    "}\n"
    "kernel void tiny(global int *data, int by) { data[get_global_id(0)] += by; }\n";

enum { MOST = 2000 };

static int by_size(const void *a, const void *b) {
  return (*(cl_ulong *)a > *(cl_ulong *)b) - (*(cl_ulong *)a < *(cl_ulong *)b);
}

static void repeat(cl_command_queue queue, cl_kernel kernel, size_t items, int times) {
  static cl_event events[MOST];
  static cl_ulong ns[MOST];
  size_t group = items < 256 ? items : 256;
  for (int i = 0; i < times; i++)
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, &events[i]));
  OK(clFinish(queue));
  for (int i = 0; i < times; i++) {
    ns[i] = INFO(cl_ulong, clGetEventProfilingInfo, events[i], CL_PROFILING_COMMAND_END) -
            INFO(cl_ulong, clGetEventProfilingInfo, events[i], CL_PROFILING_COMMAND_START);
    OK(clReleaseEvent(events[i]));
  }
  qsort(ns, times, sizeof *ns, by_size);
  char name[16];
  OK(clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL));
  printf("%s %lu\n", name, (unsigned long)ns[times / 2]);
  usleep(5000);
}

static cl_mem buffer(Rig rig, size_t bytes) { return MAKE(clCreateBuffer, rig.context, 0, bytes, NULL); }

static cl_kernel copier(cl_program program, cl_mem to, cl_mem from) {
  cl_kernel copy = MAKE(clCreateKernel, program, "copy");
  OK(clSetKernelArg(copy, 0, sizeof to, &to));
  OK(clSetKernelArg(copy, 1, sizeof from, &from));
  return copy;
}

/* Each launch of `copy` reads 1 GiB, and writes as much. */
static void gpu(void) {
  const size_t bytes = 1 << 30, words = bytes / 4;
  Rig rig = rig_with(CL_QUEUE_PROFILING_ENABLE);
  cl_program program = build(rig.context, SOURCE, NULL);
  cl_mem to = buffer(rig, bytes), from = buffer(rig, bytes);
  repeat(rig.queue, kernel_of(program, "link", from, words - 1), words, 3);
  repeat(rig.queue, copier(program, to, from), bytes / 16, 41);
  repeat(rig.queue, kernel_of(program, "madd", to, 4096), 1 << 21, 11);
  cl_kernel chase = kernel_of(program, "chase", from, 8000);
  OK(clSetKernelArg(chase, 2, sizeof rig.buffer, &rig.buffer));
  repeat(rig.queue, chase, 32, 7);
  repeat(rig.queue, kernel_of(program, "tiny", rig.buffer, 0), ITEMS, MOST);
}

/* `chase` and `madd` run side by side; `tiny` and `bump` take turns; `copy` reads 256 MiB alone. */
static void crowded(void) {
  const size_t bytes = 256 << 20, items = 1 << 15, group = 256;
  Rig rig = rig_with(CL_QUEUE_PROFILING_ENABLE);
  cl_command_queue beside = MAKE(clCreateCommandQueue, rig.context, rig.device, 0);
  cl_program program = build(rig.context, SOURCE, NULL);
  cl_mem to = buffer(rig, bytes), from = buffer(rig, bytes);
  cl_kernel chase = kernel_of(program, "chase", from, 40000), tiny = kernel_of(program, "tiny", rig.buffer, 0);
  OK(clSetKernelArg(chase, 2, sizeof rig.buffer, &rig.buffer));
  repeat(rig.queue, kernel_of(program, "link", from, bytes / 4 - 1), bytes / 4, 1);
  repeat(rig.queue, copier(program, to, from), bytes / 16, 20);
  cl_kernel madd = kernel_of(program, "madd", to, 200000);
  launch(rig.queue, chase, 1);
  OK(clFlush(rig.queue));
  usleep(1000);
  OK(clEnqueueNDRangeKernel(beside, madd, 1, NULL, &items, &group, 0, NULL, NULL));
  OK(clFinish(beside));
  OK(clFinish(rig.queue));
  usleep(5000);
  for (int i = 0; i < 200; i++) launch(rig.queue, tiny, 1), launch(rig.queue, rig.bump, 1);
  OK(clFinish(rig.queue));
}

/* The one launch of `copy` is the first to touch its 32 MiB; `madd` touches nothing new. */
static void cpu(void) {
  const size_t bytes = 32 << 20;
  Rig rig = rig_with(CL_QUEUE_PROFILING_ENABLE);
  cl_program program = build(rig.context, SOURCE, NULL);
  cl_mem fresh = buffer(rig, bytes);
  repeat(rig.queue, kernel_of(program, "madd", rig.buffer, 40000), 512, 3);
  repeat(rig.queue, copier(program, fresh, fresh), bytes / 16, 1);
}

SCENES(SCENE(gpu), SCENE(crowded), SCENE(cpu))
