/* Kernels to look into. Each is called `work`. */
#include "fixture.h"

static Rig rig;

static cl_mem buffer_of(size_t bytes) {
  void *zeros = calloc(bytes, 1);
  return MAKE(clCreateBuffer, rig.context, CL_MEM_COPY_HOST_PTR, bytes, zeros);
}

static void run(cl_kernel kernel, cl_uint dimensions, const size_t *global, const size_t *local) {
  OK(clEnqueueNDRangeKernel(rig.queue, kernel, dimensions, NULL, global, local, 0, NULL, NULL));
  OK(clFinish(rig.queue));
}

/* Arguments: the groups, their size, the one whose second half is slow, its rounds, and those of all else. */
static void uneven(void) {
  rig = rig_with(0);
  const char *text = "kernel void work(global uint *data, int slow) {\n"
                     "  bool is_slow = get_group_id(0) == slow && get_local_id(0) >= get_local_size(0) / 2;\n"
                     "  uint x = get_global_id(0), rounds = is_slow ? SLOW : ROUNDS;\n"
                     "  for (uint i = 0; i < rounds; i++) x = (x ^ x >> 7) * 2654435761u + i;\n"
                     "  data[get_global_id(0)] = x;\n"
                     "}\n";
  char options[64];
  snprintf(options, sizeof options, "-DSLOW=%s -DROUNDS=%s", arguments[3], arguments[4]);
  size_t local = atol(arguments[1]), global = atol(arguments[0]) * local;
  run(kernel_of(build(rig.context, text, options), "work", buffer_of(4 * global), atoi(arguments[2])), 1, &global, &local);
}

/* All that could mislead a reader of the text. The output depends on each parameter. */
static const char TRICKY[] =
    "// kernel void work(int decoy) { return; }\n"
    "#if 0\nkernel void work(void) { {\n#endif\n"
    "#define NAME(a, b) a##b\n"
    "#define KERNEL(name) kernel __attribute__((reqd_work_group_size(8, 4, 2))) void name\n"
    "#define LEAVE_IF(condition) do { if (condition) return; } while (0)\n"
    "#define MORE , const ulong wide\n"
    "typedef struct { int add; char pad; } Pair;\n"
    "typedef global uint *Out;\n"
    "kernel void helper(global uint *at, uint by) { LEAVE_IF(by % 3 == 0); *at += by; }\n"
    "KERNEL(NAME(wo, rk))(Out out, Pair pair /* ) { */, constant uchar *table, local volatile uint4 *scratch,\n"
    "    global const int (*restrict rows)[4], read_only image2d_t image, sampler_t sampler\n"
    "#ifdef WIDE\n MORE\n#endif\n"
    ") {\n"
    "  local uint ring[64];\n"
    "  uint own = get_local_id(0) + 8 * get_local_id(1) + 32 * get_local_id(2);\n"
    "  uint all = get_global_id(0) + 128 * (get_global_id(1) + 32 * get_global_id(2)), x = all;\n"
    "  LEAVE_IF(get_group_id(0) == 3);\n"
    "  for (int i = 0; i < 50; i++) {\n"
    "    ring[own] = x, scratch[own].w = x >> 3;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    x = x * 3 + ring[(own + 1) % 64] + scratch[63 - own].w;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  }\n"
    "  out[all] = x + pair.add + table[own % 4] + rows[1][2] + (wide >> 32) + read_imageui(image, sampler, (int2)(1, 0)).y;\n"
    "  helper(out + all, own);\n"
    "}\n"
    "kernel void caller(Out out, constant uchar *table, local uint4 *scratch, read_only image2d_t image, sampler_t sampler) {\n"
    "  Pair pair = {1, 2};\n"
    "  work(out, pair, table, scratch, 0, image, sampler, 0);\n"
    "}\n"
    "#define pair )\n#define uint4 (\n#define barrier no\n#define ulong no\n"
    "// No line ends this, and a zero follows.";

static void tricky(void) {
  rig = rig_with(0);
  const char *text = TRICKY;
  size_t with_zero = sizeof TRICKY;
  cl_program program = MAKE(clCreateProgramWithSource, rig.context, 1, &text, &with_zero);
  OK(clBuildProgram(program, 0, NULL, "-DWIDE -Dstart=1 -Dgroup=2", NULL, NULL));
  cl_kernel kernel = MAKE(clCreateKernel, program, "work");
  int numbers[8] = {0x01020304, 0x05060708, 3, 4, 5, 6, 7, 8}, pair[2] = {11, 0};
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 2, .image_height = 2};
  cl_mem out = buffer_of(4 * 128 * 32 * 4);
  cl_mem table = MAKE(clCreateBuffer, rig.context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers);
  cl_mem image = MAKE(clCreateImage, rig.context, CL_MEM_COPY_HOST_PTR, &format, &shape, numbers);
  cl_sampler sampler = MAKE(clCreateSampler, rig.context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST);
  cl_ulong wide = 9ul << 32;
  const void *values[] = {&out, pair, &table, NULL, &table, &image, &sampler, &wide};
  for (int i = 0; i < 8; i++) OK(clSetKernelArg(kernel, i, values[i] ? 8 : 64 * 16, values[i]));
  run(kernel, 3, (size_t[]){128, 32, 4}, (size_t[]){8, 4, 2});
}

static const char PLAIN[] = "kernel void work(global int *data, int by) { data[get_global_id(1) * 96 + get_global_id(0)] += by; }\n";

/* The driver chooses the groups. An argument says how else the program is made: `linked`, or
   `binary`, which a later run reads from a file. */
static void plain(void) {
  rig = rig_with(0);
  cl_program program = build(rig.context, PLAIN, "-Werror");
  if (arguments[0] && !strcmp(arguments[0], "linked")) {
    cl_program unit = MAKE(clCreateProgramWithSource, rig.context, 1, (const char *[]){PLAIN}, NULL);
    OK(clCompileProgram(unit, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    program = MAKE(clLinkProgram, rig.context, 0, NULL, NULL, 1, &unit, NULL, NULL);
  } else if (arguments[0]) {
    size_t size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    const unsigned char *binary = malloc(2 * size);
    FILE *stored = fopen("work.bin", "a+");
    if (!(size = fread((void *)binary, 1, 2 * size, stored))) {
      size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
      OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
      fwrite(binary, 1, size, stored);
    }
    fclose(stored);
    program = MAKE(clCreateProgramWithBinary, rig.context, 1, &rig.device, &size, &binary, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  }
  run(kernel_of(program, "work", buffer_of(4 * 96 * 200), 5), 2, (size_t[]){96, 200}, NULL);
}

SCENES(SCENE(uneven), SCENE(tricky), SCENE(plain))
