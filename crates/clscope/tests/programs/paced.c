/* A layer that gives some calls a least cost, as a slower driver would. A scheduler can make a call
 * longer but never shorter, so a planted fault then costs time in every run. */
#include "fixture.h"
#include <CL/cl_layer.h>

enum { WAIT_NS = 200000, CALL_NS = 30000, BYTES_PER_NS = 8 };

static cl_icd_dispatch below, own;

static void spend(unsigned long ns) {
  for (unsigned long until = now_ns() + ns; now_ns() < until;) {}
}

static cl_int finish(cl_command_queue queue) {
  cl_int status = below.clFinish(queue);
  return spend(WAIT_NS), status;
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                           const void *data, cl_uint count, const cl_event *list, cl_event *event) {
  cl_int status = below.clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, data, count, list, event);
  if (blocking) spend(WAIT_NS + size / BYTES_PER_NS);
  return status;
}

static cl_int launch_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                            const size_t *global, const size_t *local, cl_uint count, const cl_event *list, cl_event *event) {
  spend(CALL_NS);
  return below.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, list, event);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *data, cl_int *status) {
  spend(CALL_NS);
  return below.clCreateBuffer(context, flags, size, data, status);
}

/* A thread learns of a command's end only at its second look, which comes late. */
static cl_int event_info(cl_event event, cl_event_info name, size_t size, void *value, size_t *used) {
  static __thread cl_event denied;
  cl_int status = below.clGetEventInfo(event, name, size, value, used);
  if (!getenv("PACED_POLLS") || name != CL_EVENT_COMMAND_EXECUTION_STATUS || *(cl_int *)value != CL_COMPLETE) return status;
  denied = denied == event ? NULL : event;
  if (denied) *(cl_int *)value = CL_RUNNING, spend(WAIT_NS);
  return status;
}

#define OVERRIDES                                                                       \
  own.clFinish = finish, own.clEnqueueWriteBuffer = write_buffer, own.clCreateBuffer = create_buffer, \
  own.clEnqueueNDRangeKernel = launch_kernel, own.clGetEventInfo = event_info
#include "layer.h"
