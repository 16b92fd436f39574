/* Programs for `explain`. Each scene takes the path of its kernels' source. */
#include "fixture.h"

enum { SMALL = 1024, MAX_FILE = 1 << 20 };
static Rig rig;

static char *read_file(const char *path, size_t *size) {
  FILE *file = fopen(path, "rb");
  if (!file) return NULL;
  char *text = calloc(MAX_FILE + 1, 1);
  *size = fread(text, 1, MAX_FILE, file);
  fclose(file);
  return text;
}

static cl_program build_file(const char *options) {
  size_t size;
  return build(rig.context, read_file(arguments[0], &size), options);
}

/* Floats from 0 to 1. */
static cl_mem filled(size_t count) {
  float *values = malloc(count * sizeof *values);
  for (size_t i = 0; i < count; i++) values[i] = i * 7919 % 1009 / 1009.f;
  cl_mem buffer = MAKE(clCreateBuffer, rig.context, CL_MEM_COPY_HOST_PTR, count * sizeof *values, values);
  free(values);
  return buffer;
}

#define SET(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof value, &value))
#define SIZES(...) ((size_t[]){__VA_ARGS__})

static cl_kernel with_buffer(cl_program program, const char *name, cl_mem buffer) {
  cl_kernel kernel = MAKE(clCreateKernel, program, name);
  SET(kernel, 0, buffer);
  return kernel;
}

static void run(cl_kernel kernel, cl_uint sides, const size_t *offset, const size_t *global, const size_t *local) {
  OK(clEnqueueNDRangeKernel(rig.queue, kernel, sides, offset, global, local, 0, NULL, NULL));
  OK(clFinish(rig.queue));
}

/* Launches each named kernel three times. They take an input, an output and a mask for indexes. */
static void run_named(cl_program program, size_t items, char **names) {
  cl_mem in = filled(items), out = filled(items);
  cl_uint mask = items - 1;
  for (; *names; names++) {
    cl_kernel kernel = with_buffer(program, *names, in);
    SET(kernel, 1, out), SET(kernel, 2, mask);
    for (int i = 0; i < 3; i++) run(kernel, 1, NULL, &items, SIZES(256));
  }
}

/* SOURCE OPTIONS ITEMS KERNEL... */
static void kernels(void) {
  rig = rig_with(0);
  run_named(build_file(arguments[1]), atol(arguments[2]), arguments + 3);
}

/* SOURCE CACHE ITEMS KERNEL...: builds from the binary in CACHE, or from source and then writes that. */
static void cached(void) {
  rig = rig_with(0);
  size_t size;
  unsigned char *binary = (unsigned char *)read_file(arguments[1], &size);
  cl_program program;
  if (binary) {
    program = MAKE(clCreateProgramWithBinary, rig.context, 1, &rig.device, &size, (const unsigned char **)&binary, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  } else {
    program = build_file(NULL);
    binary = malloc(size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES));
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    FILE *file = fopen(arguments[1], "wb");
    EXPECT(fwrite(binary, 1, size, file), size);
    fclose(file);
  }
  run_named(program, atol(arguments[2]), arguments + 3);
}

static cl_mem image(cl_channel_order order, cl_channel_type type, size_t width, size_t height, size_t depth) {
  static unsigned char pixels[32 * 32 * 16];
  for (size_t i = 0; i < sizeof pixels; i++) pixels[i] = i * 37 % 61;
  cl_image_desc shape = {depth ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D, width, height, depth};
  return MAKE(clCreateImage, rig.context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){order, type}, &shape, pixels);
}

/* SOURCE: launches every kernel of argument_kinds.cl. */
static void kinds(void) {
  rig = rig_with(0);
  cl_program program = build_file(NULL);
  cl_mem out = filled(1 << 18), given = filled(SMALL), nothing = NULL;
  cl_kernel kernel;
#define NEXT(name) (kernel = with_buffer(program, name, out))
#define RUN_SMALL run(kernel, 1, NULL, SIZES(SMALL), SIZES(64))
  run(NEXT("range_1d"), 1, SIZES(100), SIZES(SMALL), SIZES(64));
  run(NEXT("range_2d"), 2, SIZES(3, 70000), SIZES(64, 48), SIZES(16, 4));
  run(NEXT("range_3d"), 3, SIZES(1, 2, 3), SIZES(16, 12, 10), SIZES(4, 3, 2));
  run(NEXT("tall_range"), 2, NULL, SIZES(2, 70000), SIZES(2, 1));
  run(NEXT("drivers_groups"), 2, NULL, SIZES(120, 90), NULL);

  OK(clSetKernelArg(NEXT("locals"), 1, 65, NULL)), OK(clSetKernelArg(kernel, 2, 64 * 16, NULL)), RUN_SMALL;
  SET(NEXT("constants"), 1, given), RUN_SMALL;

  struct { cl_char tag; cl_float scale; cl_long bias; } settings = {3, 1.5f, 1000};
  cl_char small = -7;
  cl_float4 vector = {{1, 2, 3, 4}};
  cl_short3 odd = {{5, 6, 7}};
  cl_ulong large = 9ul << 40;
  SET(NEXT("by_value"), 1, small), SET(kernel, 2, settings), SET(kernel, 3, vector), SET(kernel, 4, odd);
  SET(kernel, 5, large), RUN_SMALL;

  cl_mem part = MAKE(clCreateSubBuffer, given, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){1024, 1024});
  SET(NEXT("sub_buffers"), 1, part), SET(kernel, 2, nothing), RUN_SMALL;

  cl_mem bytes = image(CL_BGRA, CL_UNORM_INT8, 32, 32, 0), volume = image(CL_R, CL_FLOAT, 8, 8, 4);
  cl_mem numbers = image(CL_R, CL_UNSIGNED_INT16, 32, 32, 0);
  cl_sampler smooth = MAKE(clCreateSampler, rig.context, CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR);
  SET(NEXT("read_images"), 1, bytes), SET(kernel, 2, volume), SET(kernel, 3, smooth), RUN_SMALL;
  SET(NEXT("write_images"), 1, bytes), SET(kernel, 2, numbers), RUN_SMALL;

  NEXT("prints"), RUN_SMALL;
  OK(clEnqueueFillBuffer(rig.queue, out, &(cl_uint){0}, 4, 0, 4, 0, NULL, NULL));
  run(NEXT("arrival_order"), 1, NULL, SIZES(1 << 17), SIZES(64));
}

/* SOURCE: has more work-groups in its second dimension than a replay through CUDA allows. */
static void too_tall(void) {
  rig = rig_with(0);
  run(with_buffer(build_file(NULL), "tall_range", filled(1 << 23)), 2, NULL, SIZES(1, 1 << 23), SIZES(1, 1));
}

SCENES(SCENE(kernels), SCENE(cached), SCENE(kinds), SCENE(too_tall))
