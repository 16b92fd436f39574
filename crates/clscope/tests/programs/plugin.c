/* A library that calls OpenCL while it is being loaded. */
#include "fixture.h"

__attribute__((constructor)) static void on_load(void) {
  cl_uint platforms;
  OK(clGetPlatformIDs(0, NULL, &platforms));
}
