/* What the scenes with a planted fault share. With the argument `fixed`, a scene is its clean twin. */
#pragma once
#include "fixture.h"

static inline int fixed(void) { return arguments[0] && !strcmp(arguments[0], "fixed"); }

static inline cl_mem buffer_of(Rig *rig, cl_mem_flags flags, size_t bytes) {
  return MAKE(clCreateBuffer, rig->context, flags, bytes, NULL);
}

static inline void put(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t bytes, const void *data) {
  OK(clEnqueueWriteBuffer(queue, buffer, blocking, 0, bytes, data, 0, NULL, NULL));
}

static inline void get(cl_command_queue queue, cl_mem buffer, size_t offset, size_t bytes, void *data) {
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, bytes, data, 0, NULL, NULL));
}

static inline void fill(cl_command_queue queue, cl_mem buffer, size_t bytes, cl_event *event) {
  int zero = 0;
  OK(clEnqueueFillBuffer(queue, buffer, &zero, sizeof zero, 0, bytes, 0, NULL, event));
}

static inline void *map(cl_command_queue queue, cl_mem buffer, cl_map_flags flags, size_t bytes) {
  return MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, flags, 0, bytes, 0, NULL, NULL);
}

static inline void strike(Rig *rig) {
  OK(clFinish(rig->queue));
  OK(clReleaseKernel(rig->bump));
  OK(clReleaseKernel(rig->spin));
  OK(clReleaseMemObject(rig->buffer));
  OK(clReleaseProgram(rig->program));
  OK(clReleaseCommandQueue(rig->queue));
  OK(clReleaseContext(rig->context));
}
