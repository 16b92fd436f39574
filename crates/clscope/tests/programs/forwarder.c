/* A library that passes itself off as the loader, as other tools do, and forwards to the real one. */
#include <dlfcn.h>

#define FORWARD(name)                                                                  \
  long name(long a, long b, long c, long d, long e) {                                  \
    long (*real)(long, long, long, long, long) = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name); \
    return real(a, b, c, d, e);                                                        \
  }

FORWARD(clGetPlatformIDs)
FORWARD(clGetDeviceIDs)
