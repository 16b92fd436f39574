/* Costly habits of real programs, and their clean twins. */
#include "faults.h"

static void run(Rig *rig, cl_kernel kernel, size_t items, size_t group) {
  OK(clEnqueueNDRangeKernel(rig->queue, kernel, 1, NULL, &items, group ? &group : NULL, 0, NULL, NULL));
  OK(clFinish(rig->queue));
}

static void respecialised(void) {
  Rig rig = rig_with(0);
  for (int i = 0; i < (fixed() ? 2 : 9); i++) {
    char text[200];
    sprintf(text, "#define STEP %d\nkernel void add(global int *data, int by) { *data += STEP; }", 100 + i);
    run(&rig, kernel_of(build(rig.context, text, NULL), "add", rig.buffer, 0), 1, 1);
  }
}

static void many_group_sizes(void) {
  Rig rig = rig_with(0);
  for (int i = 1; i <= 9; i++) run(&rig, rig.bump, 48 * i, fixed() ? 48 : 48 * i);
}

static void unoptimised(void) {
  Rig rig = rig_with(0);
  run(&rig, kernel_of(build(rig.context, KERNELS, fixed() ? NULL : "-cl-opt-disable"), "spin", rig.buffer, 200000), ITEMS, 0);
}

static void prime_range(void) {
  Rig rig = rig_with(0);
  cl_kernel spin = kernel_of(rig.program, "spin", buffer_of(&rig, 0, 4 << 16), 500);
  run(&rig, spin, fixed() ? 65536 : 65521, 0);
}

/* One group, in a kernel that would be wrong with more. */
static void tied_to_groups(void) {
  Rig rig = rig_with(0);
  const char *text = "kernel void sum(global uint *data, int rounds) { uint x = get_local_id(0);"
                     "for (int i = 0; i < rounds; i++) x = x * x + i; data[get_local_id(0)] = x; }";
  run(&rig, kernel_of(build(rig.context, text, NULL), "sum", rig.buffer, 1000000), 256, 256);
}

/* The twin keeps them in order to read their times. */
static void kept_events(void) {
  Rig rig = rig_with(CL_QUEUE_PROFILING_ENABLE);
  static cl_event events[1500];
  for (int i = 0; i < 1500; i++) launch_after(rig.queue, rig.bump, NULL, &events[i]);
  OK(clFinish(rig.queue));
  for (int i = 0; i < 1500; i++) {
    if (fixed()) INFO(cl_ulong, clGetEventProfilingInfo, events[i], CL_PROFILING_COMMAND_END);
    OK(clReleaseEvent(events[i]));
  }
  strike(&rig);
}

static void leak_until_killed(void) {
  Rig rig = rig_with(0);
  for (int i = 0; i < 200; i++) launch_after(rig.queue, rig.bump, NULL, fixed() ? NULL : &(cl_event){0});
  OK(clFinish(rig.queue));
  raise(SIGKILL);
}

static void made_for_each_use(void) {
  Rig rig = rig_with(0);
  for (int i = 0; i < (fixed() ? 1 : 200); i++) {
    cl_kernel bump = kernel_of(rig.program, "bump", rig.buffer, 1);
    cl_command_queue queue = MAKE(clCreateCommandQueue, rig.context, rig.device, 0);
    void *shared = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, 64 << i % 2, 0);
    launch(queue, bump, 1);
    OK(clFinish(queue) | clReleaseKernel(bump) | clReleaseCommandQueue(queue));
    clSVMFree(rig.context, shared);
  }
}

static void never_unmapped(void) {
  Rig rig = rig_with(0);
  for (int i = 0; i < 10; i++) launch(rig.queue, rig.bump, 1), map(rig.queue, rig.buffer, CL_MAP_READ, BYTES);
}

/* With `fixed`, the same work goes to a kernel of another name. */
static void renamed(void) {
  Rig rig = rig_with(0);
  char *text = strdup(KERNELS);
  strstr(text, "spin")[1] = 'k';
  cl_kernel twin = kernel_of(build(rig.context, text, NULL), "skin", rig.buffer, 20000);
  for (int i = 0; i < 60; i++) run(&rig, fixed() && i ? twin : rig.spin, ITEMS, ITEMS);
}

SCENES(SCENE(respecialised), SCENE(many_group_sizes), SCENE(unoptimised), SCENE(prime_range), SCENE(tied_to_groups),
       SCENE(kept_events), SCENE(leak_until_killed), SCENE(made_for_each_use), SCENE(never_unmapped), SCENE(renamed))
