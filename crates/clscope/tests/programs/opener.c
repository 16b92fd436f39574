/* Reaches OpenCL through dlopen. Each argument is a loader to open, use and close in turn. */
#include "fixture.h"
#include <dlfcn.h>

#define FIND(name) __typeof__(name) *name##_ = dlsym(loader, #name)

static void use(void *loader, int with_queue) {
  FIND(clGetPlatformIDs); FIND(clGetDeviceIDs); FIND(clCreateContext); FIND(clCreateCommandQueue);
  FIND(clCreateBuffer); FIND(clEnqueueWriteBuffer); FIND(clFinish);
  static int data;
  cl_platform_id platform;
  cl_device_id device;
  OK(clGetPlatformIDs_(1, &platform, NULL));
  OK(clGetDeviceIDs_(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  if (!with_queue) return;
  cl_context context = MAKE(clCreateContext_, NULL, 1, &device, NULL, NULL);
  cl_command_queue queue = MAKE(clCreateCommandQueue_, context, device, 0);
  cl_mem buffer = MAKE(clCreateBuffer_, context, CL_MEM_READ_WRITE, sizeof data, NULL);
  OK(clEnqueueWriteBuffer_(queue, buffer, CL_FALSE, 0, sizeof data, &data, 0, NULL, NULL));
  OK(clFinish_(queue));
}

static void each_loader(int with_queue, int close_it) {
  EXPECT(dlsym(RTLD_DEFAULT, "clGetPlatformIDs"), NULL);
  for (char **name = arguments; *name; name++) {
    void *loader = dlopen(*name, RTLD_NOW);
    EXPECT(loader != NULL, 1);
    use(loader, with_queue);
    if (close_it) OK(dlclose(loader));
    /* Takes the closed loader's place, so that it comes back at another address. */
    EXPECT(malloc(1 << 18) != NULL, 1);
  }
  usleep(30000);
}

static void keep(void) { each_loader(1, 0); }
static void reopen(void) { each_loader(1, 1); }
static void probe(void) { each_loader(0, 1); }
static void only_load(void) { EXPECT(dlopen("libOpenCL.so.1", RTLD_NOW) != NULL, 1); }

static void cleared_environment(void) {
  char *vendors = strdup(getenv("OCL_ICD_VENDORS"));
  clearenv();
  setenv("OCL_ICD_VENDORS", vendors, 1);
  keep();
}

/* A library that links the loader and calls it from its constructor. */
static void plugin(void) { EXPECT(dlopen(arguments[0], RTLD_NOW | RTLD_DEEPBIND) != NULL, 1); }

/* The first loader makes the objects. Each other is only handed them, and is then closed. */
static void handed(void) {
  static int data;
  void *loader = dlopen(arguments[0], RTLD_NOW);
  FIND(clGetPlatformIDs); FIND(clGetDeviceIDs); FIND(clCreateContext); FIND(clCreateCommandQueue); FIND(clCreateBuffer);
  FIND(clFinish);
  cl_platform_id platform;
  cl_device_id device;
  OK(clGetPlatformIDs_(1, &platform, NULL) | clGetDeviceIDs_(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = MAKE(clCreateContext_, NULL, 1, &device, NULL, NULL);
  cl_command_queue queue = MAKE(clCreateCommandQueue_, context, device, 0);
  cl_mem buffer = MAKE(clCreateBuffer_, context, CL_MEM_READ_WRITE, sizeof data, NULL);
  for (char **name = arguments + 1; *name; name++) {
    loader = dlopen(*name, RTLD_NOW);
    FIND(clEnqueueWriteBuffer); FIND(clGetCommandQueueInfo); FIND(clGetDeviceInfo);
    printf("flags %lu\n", INFO(cl_command_queue_properties, clGetCommandQueueInfo_, queue, CL_QUEUE_PROPERTIES));
    EXPECT(INFO(cl_device_id, clGetCommandQueueInfo_, queue, CL_QUEUE_DEVICE), device);
    EXPECT(INFO(cl_device_id, clGetDeviceInfo_, device, CL_DEVICE_PARENT_DEVICE), NULL);
    OK(clEnqueueWriteBuffer_(queue, buffer, CL_FALSE, 0, sizeof data, &data, 0, NULL, NULL));
    OK(dlclose(loader));
  }
  OK(clFinish_(queue));
}

SCENES(SCENE(handed), SCENE(keep), SCENE(reopen), SCENE(probe), SCENE(only_load), SCENE(cleared_environment), SCENE(plugin))
