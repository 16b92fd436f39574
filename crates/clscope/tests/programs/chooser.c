/* Looks for devices in every way. */
#include "fixture.h"

#define DEVICE(type, device, name) INFO(type, clGetDeviceInfo, device, name)

static cl_device_id found[16];
static cl_uint count;

static void find_devices(void) {
  cl_platform_id platforms[8];
  cl_uint platform_count;
  OK(clGetPlatformIDs(8, platforms, &platform_count));
  EXPECT(platform_count, 1);
  OK(clGetDeviceIDs(platforms[0], CL_DEVICE_TYPE_ALL, 16, found, &count));
}

static void expect_all_devices(cl_context context) {
  cl_device_id devices[16];
  size_t size;
  OK(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices, &size));
  EXPECT(size, count * sizeof *devices);
  EXPECT(memcmp(devices, found, size), 0);
  EXPECT(INFO(cl_uint, clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES), count);
}

static void survey(void) {
  char name[256];
  cl_device_id device;
  cl_uint number;
  cl_int status;
  find_devices();
  cl_platform_id platform = DEVICE(cl_platform_id, found[0], CL_DEVICE_PLATFORM);
  cl_device_type type = DEVICE(cl_device_type, found[0], CL_DEVICE_TYPE) & ~CL_DEVICE_TYPE_DEFAULT;
  cl_device_type types[] = {CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_DEFAULT, type};
  for (int i = 0; i < 6; i++) {
    OK(clGetDeviceIDs(i < 3 ? platform : NULL, types[i % 3], 1, &device, &number));
    EXPECT(device == found[0] && number == (i % 3 == 1 ? 1 : count), 1);
  }
  EXPECT(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ACCELERATOR, 1, &device, NULL), CL_DEVICE_NOT_FOUND);
  EXPECT(clGetDeviceIDs(platform, 0, 1, &device, NULL), CL_INVALID_DEVICE_TYPE);
  EXPECT(clGetDeviceIDs(platform, type, 0, &device, NULL), CL_INVALID_VALUE);
  EXPECT(clCreateContextFromType(NULL, CL_DEVICE_TYPE_ACCELERATOR, NULL, NULL, &status) == NULL ? status : 0, CL_DEVICE_NOT_FOUND);
  cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
  expect_all_devices(MAKE(clCreateContextFromType, NULL, CL_DEVICE_TYPE_ALL, NULL, NULL));
  expect_all_devices(MAKE(clCreateContextFromType, properties, type, NULL, NULL));
  expect_all_devices(MAKE(clCreateContext, NULL, count, found, NULL, NULL));
  OK(clGetPlatformInfo(NULL, CL_PLATFORM_NAME, sizeof name, name, NULL));
  printf("platform %s\n", name);
  for (cl_uint i = 0; i < count; i++) {
    OK(clGetDeviceInfo(found[i], CL_DEVICE_NAME, sizeof name, name, NULL));
    printf("device %s, id %u, type %lu\n", name, DEVICE(cl_uint, found[i], CL_DEVICE_VENDOR_ID), type);
    printf("units %u\n", DEVICE(cl_uint, found[i], CL_DEVICE_MAX_COMPUTE_UNITS));
    Rig rig = rig_on(found[i], 0);
    launch(rig.queue, rig.bump, i + 1);
    OK(clFinish(rig.queue));
  }
}

static void insists_on_gpu(void) {
  cl_context context = MAKE(clCreateContextFromType, NULL, CL_DEVICE_TYPE_GPU, NULL, NULL);
  cl_device_id device = INFO(cl_device_id, clGetContextInfo, context, CL_CONTEXT_DEVICES);
  EXPECT(DEVICE(cl_device_type, device, CL_DEVICE_TYPE), CL_DEVICE_TYPE_GPU);
  Rig rig = rig_on(device, 0);
  launch(rig.queue, rig.bump, 1);
  OK(clFinish(rig.queue));
}

/* The device must look like a root, and divide like one. */
static void divides(void) {
  cl_device_partition_property style[4] = {0};
  cl_device_id parts[2];
  size_t size;
  find_devices();
  cl_device_id root = found[0];
  cl_uint units = DEVICE(cl_uint, root, CL_DEVICE_MAX_COMPUTE_UNITS), made;
  printf("units %u\n", units);
  for (int i = 0; i < 5; i++) OK(clReleaseDevice(root));
  OK(clRetainDevice(root));
  EXPECT(DEVICE(cl_uint, root, CL_DEVICE_REFERENCE_COUNT), 1);
  EXPECT(DEVICE(cl_device_id, root, CL_DEVICE_PARENT_DEVICE), NULL);
  OK(clGetDeviceInfo(root, CL_DEVICE_PARTITION_TYPE, sizeof style, style, &size));
  EXPECT(size <= sizeof *style && style[0] == 0, 1);
  Rig whole = rig_on(root, 0);
  EXPECT(INFO(cl_device_id, clGetProgramInfo, whole.program, CL_PROGRAM_DEVICES), root);
  EXPECT(INFO(cl_device_id, clGetCommandQueueInfo, whole.queue, CL_QUEUE_DEVICE), root);

  cl_device_partition_property ways[][5] = {
      {CL_DEVICE_PARTITION_EQUALLY, units / 2, 0}, {CL_DEVICE_PARTITION_BY_COUNTS, 1, units - 1, 0, 0}};
  for (int way = 0; way < 2; way++) {
    OK(clCreateSubDevices(root, ways[way], 2, parts, &made));
    EXPECT(made, 2);
    EXPECT(DEVICE(cl_uint, parts[0], CL_DEVICE_MAX_COMPUTE_UNITS) + DEVICE(cl_uint, parts[1], CL_DEVICE_MAX_COMPUTE_UNITS), units);
    for (int i = 0; i < 2; i++) {
      EXPECT(DEVICE(cl_device_id, parts[i], CL_DEVICE_PARENT_DEVICE), root);
      OK(clGetDeviceInfo(parts[i], CL_DEVICE_PARTITION_TYPE, sizeof style, style, NULL));
      EXPECT(style[0], ways[way][0]);
      Rig rig = rig_on(parts[i], 0);
      launch(rig.queue, rig.spin, 1 + 2 * way + i);
      OK(clFinish(rig.queue));
    }
  }
}

SCENES(SCENE(survey), SCENE(insists_on_gpu), SCENE(divides))
