/* Work to record a part of, or to build differently. */
#include "fixture.h"

static void both_kernels(void) {
  Rig rig = rig_with(0);
  launch(rig.queue, rig.bump, 10);
  launch(rig.queue, rig.spin, 5);
  OK(clFinish(rig.queue));
}

/* Prints the moment of the first call, and then launches every 10 ms for a second. */
static void steady(void) {
  cl_uint count;
  unsigned long before = now_ns();
  OK(clGetPlatformIDs(0, NULL, &count));
  printf("began %lu %lu\n", before, now_ns());
  Rig rig = rig_with(0);
  for (unsigned long end = now_ns() + 1000000000; now_ns() < end; usleep(10000)) {
    printf("launch %lu\n", now_ns());
    launch(rig.queue, rig.bump, 1);
  }
  OK(clFinish(rig.queue));
}

static void prints_result(void) {
  Rig rig = rig_with(0);
  const char *text = "#ifndef EXTRA\n#define EXTRA 0\n#endif\n"
                     "__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void\n"
                     "answer (global int *data, int by) { data[0] = OWN + EXTRA; }";
  size_t one = 1;
  int result;
  cl_kernel kernel = kernel_of(build(rig.context, text, "-DOWN=1"), "answer", rig.buffer, 0);
  OK(clEnqueueNDRangeKernel(rig.queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
  OK(clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
  printf("%d\n", result);
}

SCENES(SCENE(both_kernels), SCENE(steady), SCENE(prints_result))
