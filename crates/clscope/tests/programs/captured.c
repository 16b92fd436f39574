/* Launches with every kind of argument, program and dependency. Each scene checks its own results. */
#include "fixture.h"
#include <sys/stat.h>

static const char ARGUMENTS[] =
    "typedef struct { int add; float scale; char spare[3]; } Step;\n"
    "kernel void mix_all(global const int *from, global int *to, global int *closed, global int *none,\n"
    "                    constant int *table, local int *shared, Step step, int4 more) {\n"
    "  int i = get_global_id(0) - get_global_offset(0), l = get_local_id(0);\n"
    "  shared[l] = from[i];\n"
    "  barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  to[i] = shared[get_local_size(0) - 1 - l] * (int)step.scale + step.add + more.w + table[1] + !none;\n"
    "  closed[i] += from[i + 64] + get_global_offset(0);\n"
    "}\n"
    "typedef struct Node { global struct Node *next; int value; } Node;\n"
    "kernel void walk(global Node *node, global int *sum) {\n"
    "  global Node *first = node;\n"
    "  for (; node->next; node = node->next) *sum += node->value;\n"
    "  node->next = first;\n"
    "}\n";

static const char IMAGES[] =
    "kernel void sample(read_only image1d_t line, read_only image1d_array_t lines, read_only image2d_t plane,\n"
    "                   read_only image2d_array_t planes, read_only image3d_t volume, read_only image1d_buffer_t flat,\n"
    "                   sampler_t how, write_only image2d_t out) {\n"
    "  int x = get_global_id(0), y = get_global_id(1);\n"
    "  uint4 sum = read_imageui(line, how, x + 4) + read_imageui(lines, how, (int2)(x, y))\n"
    "      + read_imageui(plane, how, (int2)(x, y)) + read_imageui(planes, how, (int4)(x, y, 1, 0))\n"
    "      + read_imageui(volume, how, (int4)(x, y, 2, 0)) + read_imageui(flat, x);\n"
    "  write_imageui(out, (int2)(x, y), sum);\n"
    "}\n";

static int *counting(void) {
  static int numbers[BYTES];
  for (int i = 0; i < BYTES; i++) numbers[i] = i;
  return numbers;
}

static int int_at(Rig *rig, cl_mem buffer, int index) {
  int value;
  OK(clEnqueueReadBuffer(rig->queue, buffer, CL_TRUE, index * sizeof value, sizeof value, &value, 0, NULL, NULL));
  return value;
}

#define SET(kernel, index, ...)                              \
  ({                                                         \
    __auto_type value_ = (__VA_ARGS__);                      \
    OK(clSetKernelArg(kernel, index, sizeof value_, &value_)); \
  })

static cl_mem part_of(cl_mem buffer, size_t origin, size_t size) {
  cl_buffer_region region = {origin, size};
  return MAKE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
}

/* `from` and `to` overlap, in the middle of a buffer that the program has let go of. The kernel reads
 * nothing that it writes through the other, as OpenCL leaves that undefined. */
static void buffers(void) {
  Rig rig = rig_with(0);
  cl_kernel kernel = MAKE(clCreateKernel, build(rig.context, ARGUMENTS, NULL), "mix_all");
  cl_mem whole = MAKE(clCreateBuffer, rig.context, CL_MEM_COPY_HOST_PTR, 4 * BYTES, counting());
  cl_mem from = part_of(whole, 4096, 2048), to = part_of(whole, 5120, 2048);
  OK(clReleaseMemObject(whole));
  SET(kernel, 0, from);
  SET(kernel, 1, to);
  SET(kernel, 2, MAKE(clCreateBuffer, rig.context, CL_MEM_COPY_HOST_PTR | CL_MEM_HOST_NO_ACCESS, 256, counting()));
  SET(kernel, 3, (cl_mem)NULL);
  SET(kernel, 4, MAKE(clCreateBuffer, rig.context, CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY, 64, counting()));
  OK(clSetKernelArg(kernel, 5, 16 * sizeof(int), NULL));
  struct { int add; float scale; char spare[3]; } step = {100, 2, ""};
  SET(kernel, 6, step);
  SET(kernel, 7, (cl_int4){{0, 0, 0, 1000}});
  size_t offset = 32, items = ITEMS, group = 16;
  OK(clEnqueueNDRangeKernel(rig.queue, kernel, 1, &offset, &items, &group, 0, NULL, NULL));
  EXPECT(int_at(&rig, to, 0), (1024 + 15) * 2 + 100 + 1000 + 1 + 1);
}

static void images(void) {
  Rig rig = rig_with(0);
  cl_kernel kernel = MAKE(clCreateKernel, build(rig.context, IMAGES, NULL), "sample");
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT32};
  cl_mem flat = MAKE(clCreateBuffer, rig.context, CL_MEM_COPY_HOST_PTR, 1024, counting());
  const cl_image_desc shapes[] = {
      {CL_MEM_OBJECT_IMAGE1D, 8},
      {CL_MEM_OBJECT_IMAGE1D_ARRAY, 8, .image_array_size = 4},
      {CL_MEM_OBJECT_IMAGE2D, 8, 4, .image_row_pitch = 256},
      {CL_MEM_OBJECT_IMAGE2D_ARRAY, 8, 4, .image_array_size = 2},
      {CL_MEM_OBJECT_IMAGE3D, 8, 4, 3},
      {CL_MEM_OBJECT_IMAGE1D_BUFFER, 8, .buffer = flat},
  };
  for (int i = 0; i < 6; i++) {
    cl_mem_flags flags = CL_MEM_READ_ONLY | (i < 5 ? CL_MEM_COPY_HOST_PTR : 0) | (i == 4 ? CL_MEM_HOST_NO_ACCESS : 0);
    SET(kernel, i, MAKE(clCreateImage, rig.context, flags, &format, &shapes[i], i < 5 ? counting() : NULL));
  }
  if (arguments[0]) OK(clReleaseMemObject(flat));
  SET(kernel, 6, MAKE(clCreateSampler, rig.context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST));
  cl_image_desc plane = {CL_MEM_OBJECT_IMAGE2D, 8, 4};
  cl_mem out = MAKE(clCreateImage, rig.context, CL_MEM_WRITE_ONLY | CL_MEM_COPY_HOST_PTR, &format, &plane, counting());
  SET(kernel, 7, out);
  size_t corner[3] = {0}, pixel[3] = {1, 1, 1}, items[] = {8, 4};
  OK(clEnqueueNDRangeKernel(rig.queue, kernel, 2, NULL, items, NULL, 0, NULL, NULL));
  cl_uint first[4];
  OK(clEnqueueReadImage(rig.queue, out, CL_TRUE, corner, pixel, 0, 0, first, 0, NULL, NULL));
  EXPECT(first[0], 16 + 128 + 256);
}

enum { INDIRECT_HOST_ACCESS = 0x4200 };
typedef struct Node { struct Node *next; int value; } Node;

/* A list that starts inside one allocation, and goes on in another that is no argument. */
static void walk_list(Rig *rig, Node *near, Node *far, cl_int (*set)(cl_kernel, cl_uint, const void *), cl_uint declare,
                      cl_int (*copy)(cl_command_queue, cl_bool, void *, const void *, size_t, cl_uint, const cl_event *, cl_event *)) {
  Node first[256] = {[1] = {near + 3, 1}, [3] = {far + 1, 20}}, second[256] = {[1] = {far, 300}};
  OK(copy(rig->queue, CL_TRUE, near, first, sizeof first, 0, NULL, NULL));
  OK(copy(rig->queue, CL_TRUE, far, second, sizeof second, 0, NULL, NULL));
  cl_kernel kernel = MAKE(clCreateKernel, build(rig->context, ARGUMENTS, NULL), "walk");
  OK(set(kernel, 0, near + 1));
  SET(kernel, 1, rig->buffer);
  cl_bool yes = CL_TRUE;
  if (declare == INDIRECT_HOST_ACCESS) OK(clSetKernelExecInfo(kernel, declare, sizeof yes, &yes));
  else if (!arguments[0]) OK(clSetKernelExecInfo(kernel, declare, sizeof far, &far));
  OK(clEnqueueTask(rig->queue, kernel, 0, NULL, NULL));
  EXPECT(int_at(rig, rig->buffer, 0), 321);
}

static void shared_list(void) {
  Rig rig = rig_with(0);
  Node *near = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, 4096, 0), *far = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, 4096, 0);
  walk_list(&rig, near, far, clSetKernelArgSVMPointer, CL_KERNEL_EXEC_INFO_SVM_PTRS, clEnqueueSVMMemcpy);
}

static void unified_list(void) {
  Rig rig = rig_with(0);
#define FIND(name) clGetExtensionFunctionAddressForPlatform(rig.platform, #name)
  void *(*on_host)(cl_context, void *, size_t, cl_uint, cl_int *) = FIND(clHostMemAllocINTEL);
  void *(*on_device)(cl_context, cl_device_id, void *, size_t, cl_uint, cl_int *) = FIND(clDeviceMemAllocINTEL);
  Node *near = MAKE(on_device, rig.context, rig.device, NULL, 4096, 0), *far = MAKE(on_host, rig.context, NULL, 4096, 0);
  walk_list(&rig, near, far, FIND(clSetKernelArgMemPointerINTEL), INDIRECT_HOST_ACCESS, FIND(clEnqueueMemcpyINTEL));
}

/* The launch waits for a user event. Another queue overwrites its output as soon as it may. */
static void gated(void) {
  Rig rig = rig_with(arguments[0] ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
  enum { LARGE = 16 << 20 };
  cl_command_queue other = MAKE(clCreateCommandQueue, rig.context, rig.device, 0);
  cl_mem large = MAKE(clCreateBuffer, rig.context, CL_MEM_COPY_HOST_PTR, LARGE, calloc(1, LARGE));
  cl_event gate = MAKE(clCreateUserEvent, rig.context), filled, launched;
  int seven = 7, nine = 9, seen;
  OK(clEnqueueFillBuffer(rig.queue, large, &seven, sizeof seven, 0, BYTES, 1, &gate, &filled));
  launch_after(rig.queue, kernel_of(rig.program, "bump", large, 1), filled, &launched);
  OK(clFlush(rig.queue));
  OK(clEnqueueReadBuffer(other, large, CL_FALSE, 0, sizeof seen, &seen, 1, &launched, NULL));
  OK(clEnqueueFillBuffer(other, large, &nine, sizeof nine, LARGE - BYTES, BYTES, 0, NULL, NULL));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(other));
  EXPECT(seen, 8);
  EXPECT(INFO(cl_command_type, clGetEventInfo, launched, CL_EVENT_COMMAND_TYPE), CL_COMMAND_NDRANGE_KERNEL);
}

enum { SHARED_BYTES = 16 << 20 };
static char *shared;
static cl_event awaited;
static _Atomic int scribbled;

static void CL_CALLBACK scribble(cl_event event, cl_int status, void *data) {
  EXPECT(event == awaited && status == CL_COMPLETE && data == &awaited, 1);
  shared[SHARED_BYTES - 1] = scribbled = 1;
}

/* The host writes to the launch's memory as soon as a wait, a poll or a callback tells of its end. */
static void overtaken(void) {
  Rig rig = rig_with(0);
  shared = clSVMAlloc(rig.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, SHARED_BYTES, 0);
  memset(shared, 0, SHARED_BYTES);
  cl_event gate = MAKE(clCreateUserEvent, rig.context);
  OK(clSetKernelArgSVMPointer(rig.bump, 0, shared));
  launch_after(rig.queue, rig.bump, gate, &awaited);
  if (*arguments[0] == 'c') OK(clSetEventCallback(awaited, CL_COMPLETE, scribble, &awaited));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  if (*arguments[0] == 'w') OK(clWaitForEvents(1, &awaited));
  if (*arguments[0] == 'p')
    while (INFO(cl_int, clGetEventInfo, awaited, CL_EVENT_COMMAND_EXECUTION_STATUS) != CL_COMPLETE) {}
  if (*arguments[0] != 'c') scribble(awaited, CL_COMPLETE, &awaited);
  while (!scribbled) usleep(1000);
}

static void never_released(void) {
  Rig rig = rig_with(0);
  launch_after(rig.queue, rig.bump, MAKE(clCreateUserEvent, rig.context), NULL);
  _exit(0);
}

/* Launch N adds N, by a new kernel that may have the last one's handle. One launch is refused. */
static void series(void) {
  Rig rig = rig_with(0);
  size_t items = ITEMS, group = 1 << 20;
  EXPECT(clEnqueueNDRangeKernel(rig.queue, rig.bump, 1, NULL, &items, &group, 0, NULL, NULL) < 0, 1);
  for (int n = 1; n <= 4; n++) {
    cl_kernel kernel = kernel_of(rig.program, n == 2 ? "spin" : "bump", rig.buffer, n == 2 ? 0 : n);
    cl_event event;
    launch_after(rig.queue, kernel, NULL, &event);
    OK(clFinish(rig.queue));
    OK(clReleaseEvent(event));
    OK(clReleaseKernel(kernel));
  }
  EXPECT(int_at(&rig, rig.buffer, 0), 8);
}

static void write_file(const char *name, const char *text) {
  FILE *file = fopen(name, "w");
  fputs(text, file);
  fclose(file);
}

static void run_scaled(Rig *rig, cl_program program, int wanted) {
  launch(rig->queue, kernel_of(program, "scaled", rig->buffer, 2), 1);
  EXPECT(int_at(rig, rig->buffer, 0), wanted);
}

/* The headers are gone before the launch. */
static void included(void) {
  Rig rig = rig_with(0);
  char options[4200], here[4096];
  mkdir("lib", 0700);
  write_file("lib/outer.h", "#pragma once\r\n#include \"inner.h\"\r\nint outer(void) { return INNER; }");
  write_file("lib/inner.h", "#ifndef INNER\n#define INNER 20\n#include \"outer.h\"\n#endif\n");
  write_file("lib/named.h", "#define NAMED 1\n");
  snprintf(options, sizeof options, "-I %s/lib -DNAME=named.h", getcwd(here, sizeof here));
  cl_program program = build(rig.context,
                             "#include <outer.h>\n#include \"outer.h\"\n#if 0\n#include <absent.h>\n#endif\n"
                             "#define QUOTE(x) #x\n#define TEXT(x) QUOTE(x)\n#include TEXT(NAME)\n"
                             "kernel void scaled(global int *data, int by) { data[get_global_id(0)] = by * outer() + NAMED; }",
                             options);
  EXPECT(unlink("lib/outer.h") | unlink("lib/inner.h") | unlink("lib/named.h"), 0);
  run_scaled(&rig, program, 41);
}

static void linked(void) {
  Rig rig = rig_with(0);
  const char *name = "factor.h", *texts[] = {
      "int factor(void);\n",
      "int factor(void) { return FACTOR; }\n",
      "#include \"factor.h\"\nkernel void scaled(global int *data, int by) { data[get_global_id(0)] = by * factor(); }\n",
  };
  cl_program parts[3];
  for (int i = 0; i < 3; i++) parts[i] = MAKE(clCreateProgramWithSource, rig.context, 1, &texts[i], NULL);
  OK(clCompileProgram(parts[1], 0, NULL, "-DFACTOR=21", 0, NULL, NULL, NULL, NULL));
  OK(clCompileProgram(parts[2], 0, NULL, "", 1, parts, &name, NULL, NULL));
  run_scaled(&rig, MAKE(clLinkProgram, rig.context, 0, NULL, "", 2, parts + 1, NULL, NULL), 42);
}

static void from_binary(void) {
  Rig rig = rig_with(0);
  const char *text = "kernel void scaled(global int *data, int by) { data[get_global_id(0)] = by * 3; }";
  cl_program first = build(rig.context, text, NULL);
  size_t size = INFO(size_t, clGetProgramInfo, first, CL_PROGRAM_BINARY_SIZES);
  const unsigned char *binary = malloc(size);
  OK(clGetProgramInfo(first, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  cl_program program = MAKE(clCreateProgramWithBinary, rig.context, 1, &rig.device, &size, &binary, NULL);
  OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  run_scaled(&rig, program, 6);
}

/* In SPIR-V: kernel void scaled(global uint *data, uint by) { *data = by * SPECIALIZED; } */
static void from_il(void) {
#define OP(code, ...) (sizeof((cl_uint[]){0, ##__VA_ARGS__}) / 4 << 16 | code), ##__VA_ARGS__
  enum { VOID = 1, UINT, POINTER, SIGNATURE, FACTOR, KERNEL, DATA, BY, BODY, PRODUCT, BOUND };
  const cl_uint il[] = {
      0x07230203, 0x00010000, 0, BOUND, 0,
      /* Capabilities: addresses and kernels. A 64-bit OpenCL memory model, the entry point, and the constant's id. */
      OP(17, 4), OP(17, 6), OP(14, 2, 2), OP(15, 6, KERNEL, 0x6c616373, 0x6465), OP(71, FACTOR, 1, 9),
      OP(19, VOID), OP(21, UINT, 32, 0), OP(32, POINTER, 5, UINT), OP(33, SIGNATURE, VOID, POINTER, UINT),
      OP(50, UINT, FACTOR, 1),
      OP(54, VOID, KERNEL, 0, SIGNATURE), OP(55, POINTER, DATA), OP(55, UINT, BY), OP(248, BODY),
      OP(132, UINT, PRODUCT, BY, FACTOR), OP(62, DATA, PRODUCT), OP(253), OP(56),
  };
  Rig rig = rig_with(0);
  cl_program program = MAKE(clCreateProgramWithIL, rig.context, il, sizeof il);
  cl_uint factor = 50;
  OK(clSetProgramSpecializationConstant(program, 9, sizeof factor, &factor));
  OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  run_scaled(&rig, program, 100);
}

static void system_memory(void) {
  Rig rig = rig_with(0);
  static int plain[ITEMS];
  OK(clSetKernelArgSVMPointer(rig.bump, 0, plain));
  launch(rig.queue, rig.bump, 1);
  OK(clFinish(rig.queue));
  EXPECT(plain[0], 1);
}

static void incompressible(void) {
  enum { WORDS = 1 << 19 };
  Rig rig = rig_with(0);
  static int noise[WORDS];
  for (int i = 0; i < WORDS; i++) noise[i] = rand();
  cl_mem buffer = MAKE(clCreateBuffer, rig.context, CL_MEM_COPY_HOST_PTR, sizeof noise, noise);
  launch(rig.queue, kernel_of(rig.program, "bump", buffer, 1), 1);
  EXPECT(int_at(&rig, buffer, 0), noise[0] + 1);
}

static void crashing(void) {
  Rig rig = rig_with(0);
  const char *text = "kernel void wild(global int *data, int far) { data[(long)far << 40] = 1; }";
  launch(rig.queue, kernel_of(build(rig.context, text, NULL), "wild", rig.buffer, 1 << 20), 1);
  OK(clFinish(rig.queue));
}

SCENES(SCENE(buffers), SCENE(images), SCENE(shared_list), SCENE(unified_list), SCENE(gated), SCENE(overtaken),
       SCENE(never_released), SCENE(series), SCENE(included), SCENE(linked), SCENE(from_binary), SCENE(from_il),
       SCENE(system_memory), SCENE(incompressible), SCENE(crashing))
