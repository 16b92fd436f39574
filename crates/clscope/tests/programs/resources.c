/* resources ROUTE FILE OPTIONS [KERNEL:GROUP[:LOCAL_BYTES]]…
 * Makes a program of FILE by some route, launches its kernels, and prints all that it can see of
 * them. A group of 0 is left to the driver. */
#include "fixture.h"

enum { CENSUS_BYTES = 4096, DATA_BYTES = 1 << 16, GROUPS_PER_UNIT = 40 };

static cl_device_id device;
static cl_context context;
static const char *text;
static size_t length;
static int errors_heard;
static volatile int is_built;

static void CL_CALLBACK hear(const char *error, const void *data, size_t size, void *own) { errors_heard++; }
static void CL_CALLBACK built(cl_program program, void *own) { is_built = 1; }

static void start(int listens) {
  static char bytes[1 << 20];
  cl_platform_id platform;
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = MAKE(clCreateContext, NULL, 1, &device, listens ? hear : NULL, NULL);
  FILE *file = fopen(arguments[0], "r");
  EXPECT(file != NULL, 1);
  length = fread(bytes, 1, sizeof bytes - 1, file);
  text = bytes;
}

static void print_build(cl_program program, const char *label, cl_uint name) {
  static char answer[1 << 16];
  OK(clGetProgramBuildInfo(program, device, name, sizeof answer, answer, NULL));
  printf("%s: %s\n", label, answer);
}

static void launch_all(cl_program program) {
  static char zeros[DATA_BYTES];
  cl_command_queue queue = MAKE(clCreateCommandQueue, context, device, 0);
  cl_mem data = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, DATA_BYTES, zeros);
  size_t units = INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS);
  for (char **launch = arguments + 2; *launch; launch++) {
    char name[32];
    size_t group = 0, local_bytes = 0;
    sscanf(*launch, "%31[^:]:%zu:%zu", name, &group, &local_bytes);
    cl_kernel kernel = MAKE(clCreateKernel, program, name);
    cl_mem census = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, CENSUS_BYTES, zeros);
    int counts = getenv("TAKE_CENSUS") != NULL, most = 0;
    OK(clSetKernelArg(kernel, 0, sizeof census, counts || !local_bytes ? &census : NULL));
    OK(clSetKernelArg(kernel, 1, sizeof data, &data));
    if (local_bytes) {
      OK(clSetKernelArg(kernel, 2, 1000, NULL));
      OK(clSetKernelArg(kernel, 2, local_bytes, NULL));
    }
    size_t items = units * GROUPS_PER_UNIT * (group ? group : 256);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, group ? &group : NULL, 0, NULL, NULL));
    OK(clFinish(queue));
    if (counts) OK(clEnqueueReadBuffer(queue, census, CL_TRUE, 0, sizeof most, &most, 0, NULL, NULL));
#define LIMIT(name) INFO(size_t, clGetKernelWorkGroupInfo, kernel, device, name)
    printf("%s %zu %zu %zu %d\n", *launch, LIMIT(CL_KERNEL_WORK_GROUP_SIZE),
           LIMIT(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE), LIMIT(CL_KERNEL_LOCAL_MEM_SIZE), most);
    clReleaseKernel(kernel);
  }
  print_build(program, "options", CL_PROGRAM_BUILD_OPTIONS);
  print_build(program, "log", CL_PROGRAM_BUILD_LOG);
  printf("errors %d\n", errors_heard);
}

static cl_program finished(cl_program program) {
  OK(clBuildProgram(program, 0, NULL, arguments[1], NULL, NULL));
  return program;
}

static cl_program unbuilt(void) { return MAKE(clCreateProgramWithSource, context, 1, &text, NULL); }

static cl_program of_binary(void) {
  return finished(MAKE(clCreateProgramWithBinary, context, 1, &device, &length, (const unsigned char **)&text, NULL));
}

static void source(void) { start(0), launch_all(finished(unbuilt())); }
static void il(void) { start(0), launch_all(finished(MAKE(clCreateProgramWithIL, context, text, length))); }
/* FILE is a binary that an earlier run saved. */
static void binary(void) { start(0), launch_all(of_binary()); }

/* Also saves its binary as `saved.bin`. */
static void round_trip(void) {
  start(0);
  cl_program first = finished(unbuilt());
  length = INFO(size_t, clGetProgramInfo, first, CL_PROGRAM_BINARY_SIZES);
  text = malloc(length);
  OK(clGetProgramInfo(first, CL_PROGRAM_BINARIES, sizeof text, &text, NULL));
  FILE *file = fopen("saved.bin", "w");
  EXPECT(fwrite(text, 1, length, file), length);
  fclose(file);
  launch_all(of_binary());
}

static void linked(void) {
  start(0);
  cl_program object = unbuilt();
  OK(clCompileProgram(object, 0, NULL, arguments[1], 0, NULL, NULL, NULL, NULL));
  launch_all(MAKE(clLinkProgram, context, 0, NULL, NULL, 1, &object, NULL, NULL));
}

/* Listens for errors, and for the end of the build. */
static void callbacks(void) {
  start(1);
  cl_program program = unbuilt();
  OK(clBuildProgram(program, 0, NULL, arguments[1], built, NULL));
  while (!is_built) usleep(1000);
  launch_all(program);
}

/* Builds with options that fail, and then with OPTIONS. */
static void second_try(void) {
  start(0);
  cl_program program = unbuilt();
  EXPECT(clBuildProgram(program, 0, NULL, "-Dtile=?", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
  launch_all(finished(program));
}

SCENES(SCENE(source), SCENE(il), SCENE(binary), SCENE(round_trip), SCENE(linked), SCENE(callbacks), SCENE(second_try))
