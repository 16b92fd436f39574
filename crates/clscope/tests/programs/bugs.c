/* Programs that give a wrong result, hang or crash. With the argument `fixed`, they are correct. */
#include "faults.h"

#define SET(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof value, &value))

static void run(Rig *rig, cl_kernel kernel, size_t items, size_t group) {
  OK(clEnqueueNDRangeKernel(rig->queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL)); // launch
}

static cl_kernel kernel_from(Rig *rig, const char *text, const char *name) {
  return MAKE(clCreateKernel, build(rig->context, text, NULL), name);
}

/* kernels fixed|faulty FILE ITEMS NAME...: launches each kernel of kernel_bugs.cl once. */
static void kernels(void) {
  static char text[1 << 16];
  EXPECT(fread(text, 1, sizeof text - 1, fopen(arguments[1], "r")) > 0, 1);
  Rig rig = rig_with(0);
  cl_program program = build(rig.context, text, fixed() ? "-DFIXED" : "");
  int n = atoi(arguments[2]);
  float *values = malloc(n * sizeof(float));
  for (int i = 0; i < n; i++) values[i] = i;
  for (char **name = arguments + 3; *name; name++) {
    /* The kernels' stray stores must not damage the heap, so their output lies inside a larger array. */
    float *room = aligned_alloc(4096, n * sizeof(float) + 8192);
    memset(room, 0, n * sizeof(float) + 8192);
    cl_mem in = MAKE(clCreateBuffer, rig.context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, n * sizeof(float), values);
    cl_mem out = MAKE(clCreateBuffer, rig.context, CL_MEM_USE_HOST_PTR, n * sizeof(float), room + 1024);
    cl_kernel kernel = MAKE(clCreateKernel, program, *name);
    SET(kernel, 0, in), SET(kernel, 1, out), SET(kernel, 3, n);
    OK(clSetKernelArg(kernel, 2, 64 * sizeof(float), NULL));
    run(&rig, kernel, n, 64);
    if (clFinish(rig.queue)) return;
  }
}

/* Only the first half of the input is ever written. */
static void half_written(void) {
  Rig rig = rig_with(0);
  cl_kernel kernel = kernel_from(&rig,
                                 "kernel void twice(global int *out, global const int *in) {\n"
                                 "  out[get_global_id(0)] = 2 * in[get_global_id(0)];\n}", "twice");
  cl_mem in = buffer_of(&rig, 0, BYTES);
  fill(rig.queue, in, fixed() ? BYTES : BYTES / 2, NULL);
  SET(kernel, 0, rig.buffer), SET(kernel, 1, in);
  run(&rig, kernel, BYTES / sizeof(int), 64);
  OK(clFinish(rig.queue));
}

/* The output lies just before a read-only input, and is overrun into it. */
static void overruns_into_a_neighbour(void) {
  Rig rig = rig_with(0);
  cl_kernel kernel = kernel_from(&rig,
                                 "kernel void shift(global int *out, global const int *in, int by) {\n"
                                 "  out[get_global_id(0) + by] = in[100] + 1;\n}", "shift");
  char *both = memset(aligned_alloc(4096, 2 * BYTES), 0, 2 * BYTES);
  cl_mem out = MAKE(clCreateBuffer, rig.context, CL_MEM_USE_HOST_PTR, BYTES, both);
  cl_mem in = MAKE(clCreateBuffer, rig.context, CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY, BYTES, both + BYTES);
  int by = fixed() ? 0 : 3;
  SET(kernel, 0, out), SET(kernel, 1, in), SET(kernel, 2, by);
  run(&rig, kernel, BYTES / sizeof(int), 64);
  OK(clFinish(rig.queue));
}

static void adds_to_write_only(void) {
  Rig rig = rig_with(0);
  cl_mem sums = buffer_of(&rig, fixed() ? CL_MEM_READ_WRITE : CL_MEM_WRITE_ONLY, BYTES);
  fill(rig.queue, sums, BYTES, NULL);
  launch(rig.queue, kernel_of(rig.program, "bump", sums, 1), 1);
  OK(clFinish(rig.queue));
}

static void floats_to_an_integer_image(void) {
  Rig rig = rig_with(0);
  cl_kernel kernel = kernel_from(&rig,
                                 "kernel void paint(write_only image2d_t canvas) {\n"
                                 "  write_imagef(canvas, (int2)(get_global_id(0), 0), (float4)0.5f);\n}", "paint");
  cl_image_format format = {CL_RGBA, fixed() ? CL_UNORM_INT8 : CL_UNSIGNED_INT8};
  cl_mem canvas = MAKE(clCreateImage2D, rig.context, CL_MEM_WRITE_ONLY, &format, 64, 1, 0, NULL);
  SET(kernel, 0, canvas);
  run(&rig, kernel, 64, 64);
  OK(clFinish(rig.queue));
}

/* A scene that hangs is killed after this many seconds, unless its argument is `forever`. */
static void die_soon(void) { alarm(arguments[0] && !strcmp(arguments[0], "forever") ? 200 : 4); }

static void endless(void) {
  Rig rig = rig_with(0);
  cl_program program = build(rig.context,
                             "kernel void seek(volatile global int *data, int wanted) { while (data[0] != wanted) {} }", NULL);
  cl_kernel seek = kernel_of(program, "seek", rig.buffer, fixed() ? 1 : -1);
  launch(rig.queue, rig.bump, 1);
  OK(clFinish(rig.queue));
  die_soon();
  launch(rig.queue, seek, 1);
  launch(rig.queue, rig.bump, 1);
  OK(clFinish(rig.queue));
}

/* The chain leads through a barrier and a second queue. */
static void unset_event(void) {
  Rig rig = rig_with(0);
  cl_command_queue other = MAKE(clCreateCommandQueue, rig.context, rig.device, 0);
  cl_event gate = MAKE(clCreateUserEvent, rig.context), bumped;
  launch_after(other, rig.bump, gate, &bumped);
  OK(clFlush(other));
  OK(clEnqueueBarrierWithWaitList(rig.queue, 1, &bumped, NULL));
  launch(rig.queue, rig.spin, 1);
  if (fixed()) OK(clSetUserEventStatus(gate, CL_COMPLETE));
  else die_soon();
  OK(clFinish(rig.queue));
}

static void CL_CALLBACK open_gate(cl_event event, cl_int status, void *gate) {
  (void)event, OK(status), OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void cycle(void) {
  Rig rig = rig_with(0);
  cl_event gate = MAKE(clCreateUserEvent, rig.context), done;
  launch_after(rig.queue, rig.bump, fixed() ? NULL : gate, &done);
  OK(clSetEventCallback(done, CL_COMPLETE, open_gate, gate));
  OK(clFlush(rig.queue));
  if (!fixed()) die_soon();
  OK(clWaitForEvents(1, &gate));
}

static void unflushed_callback(void) {
  Rig rig = rig_with(0);
  cl_event gate = MAKE(clCreateUserEvent, rig.context), done;
  launch_after(rig.queue, rig.bump, NULL, &done);
  OK(clSetEventCallback(done, CL_COMPLETE, open_gate, gate));
  if (fixed()) OK(clFlush(rig.queue));
  OK(clWaitForEvents(1, &gate));
}

static void polls(void) {
  Rig rig = rig_with(0);
  cl_event gate = MAKE(clCreateUserEvent, rig.context), done;
  launch_after(rig.queue, rig.bump, gate, &done);
  OK(clFlush(rig.queue));
  if (fixed()) OK(clSetUserEventStatus(gate, CL_COMPLETE));
  else die_soon();
  while (INFO(cl_int, clGetEventInfo, done, CL_EVENT_COMMAND_EXECUTION_STATUS) != CL_COMPLETE) usleep(1000);
}

static void forks(void) {
  Rig rig = fixed() ? (Rig){0} : rig_with(0);
  if (fork()) return (void)wait(NULL);
  if (fixed()) rig = rig_with(0);
  else die_soon();
  launch(rig.queue, rig.bump, 1);
  OK(clFinish(rig.queue));
}

static void null_buffer(void) {
  Rig rig = rig_with(0);
  launch(rig.queue, kernel_of(rig.program, "bump", fixed() ? rig.buffer : NULL, 1), 1);
  OK(clFinish(rig.queue));
}

static void crashes_on_the_host(void) {
  Rig rig = rig_with(0);
  launch(rig.queue, rig.bump, 1);
  OK(clFinish(rig.queue));
  if (!fixed()) *(volatile int *)arguments[0] = 1;
}

/* One staging array for every write. */
static void reuses_the_source(void) {
  Rig rig = rig_with(0);
  int staging[64];
  for (int round = 0; round < 3; round++) {
    memset(staging, round, sizeof staging);
    put(rig.queue, rig.buffer, fixed(), sizeof staging, staging);
    launch(rig.queue, rig.bump, 1);
  }
  OK(clFinish(rig.queue));
}

static __attribute__((noinline)) void upload(Rig *rig) {
  int parameters[512];
  memset(parameters, 7, sizeof parameters);
  put(rig->queue, rig->buffer, fixed(), sizeof parameters, parameters);
}

static void source_out_of_scope(void) {
  Rig rig = rig_with(0);
  upload(&rig);
  OK(clFinish(rig.queue));
}

static void reuses_under_a_buffer(void) {
  Rig rig = rig_with(0);
  int *values = calloc(1, BYTES);
  cl_mem buffer = MAKE(clCreateBuffer, rig.context, fixed() ? CL_MEM_COPY_HOST_PTR : CL_MEM_USE_HOST_PTR, BYTES, values);
  /* This is what the next owner of the memory would do. */
  memset(values, 1, BYTES);
  launch(rig.queue, kernel_of(rig.program, "bump", buffer, 1), 1);
  OK(clFinish(rig.queue));
}

static void never_waits(void) {
  Rig rig = rig_with(0);
  static int result[64];
  OK(clEnqueueReadBuffer(rig.queue, rig.buffer, fixed(), 0, sizeof result, result, 0, NULL, NULL));
  usleep(100000);
}

static void frees_svm_early(void) {
  Rig rig = rig_with(0);
  int *shared = clSVMAlloc(rig.context, 0, BYTES, 0);
  OK(clSetKernelArgSVMPointer(rig.bump, 0, shared));
  launch(rig.queue, rig.bump, 1);
  if (fixed()) OK(clFinish(rig.queue));
  else sleep(2);
  clSVMFree(rig.context, shared); // free
  OK(clFinish(rig.queue));
}

static pthread_barrier_t step;
static Rig common;

static void *sets_and_launches(void *value) {
  cl_kernel kernel = fixed() ? kernel_of(common.program, "bump", common.buffer, 0) : common.bump;
  for (int round = 0; round < 4; round++) {
    for (long turn = 0; turn < 2; turn++) {
      if (turn == (long)value) set_int(kernel, turn);
      pthread_barrier_wait(&step);
    }
    launch(common.queue, kernel, 1);
    pthread_barrier_wait(&step);
  }
  return NULL;
}

static void shares_a_kernel(void) {
  pthread_t thread;
  common = rig_with(0);
  pthread_barrier_init(&step, NULL, 2);
  pthread_create(&thread, NULL, sets_and_launches, (void *)1);
  sets_and_launches(NULL);
  pthread_join(thread, NULL);
  OK(clFinish(common.queue));
}

SCENES(SCENE(kernels), SCENE(half_written), SCENE(adds_to_write_only), SCENE(floats_to_an_integer_image), SCENE(endless),
       SCENE(unset_event), SCENE(cycle), SCENE(unflushed_callback), SCENE(polls), SCENE(forks), SCENE(null_buffer),
       SCENE(crashes_on_the_host), SCENE(reuses_the_source), SCENE(source_out_of_scope), SCENE(reuses_under_a_buffer),
       SCENE(never_waits), SCENE(frees_svm_early), SCENE(shares_a_kernel), SCENE(overruns_into_a_neighbour))
