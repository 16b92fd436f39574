/* A layer that prints, at exit, how often the main thread asked for an event's status. */
#include "fixture.h"
#include <CL/cl_layer.h>

static cl_icd_dispatch below, own;
static unsigned long polls;

static cl_int event_info(cl_event event, cl_event_info name, size_t size, void *value, size_t *used) {
  if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && gettid() == getpid()) polls++;
  return below.clGetEventInfo(event, name, size, value, used);
}

__attribute__((destructor)) static void print_polls(void) { printf("polls %lu\n", polls); }

#define OVERRIDES own.clGetEventInfo = event_info
#include "layer.h"
