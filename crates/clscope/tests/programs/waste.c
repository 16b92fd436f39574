/* Programs that are slow, and their clean twins. Each prints how long the part that differs took.
 *
 * scripts/savings sets ROUNDS_PER_MS to what the scene `calibrate` prints, so that kernels take
 * the same time on any device. Scenes then warm their kernels up before the clock starts. */
#include "faults.h"

enum { MIB = 1 << 20, LARGE = 32 * MIB };

static unsigned long began_ns;

static const char *calibration(void) { return getenv("ROUNDS_PER_MS"); }

static int rounds(double ms) { return ms * (calibration() ? atof(calibration()) : 10000) + 1; }

static Rig rig_spinning(double ms) {
  Rig rig = rig_with(0);
  set_int(rig.spin, rounds(ms));
  if (calibration()) launch(rig.queue, rig.spin, 1), launch(rig.queue, rig.bump, 1);
  return rig;
}

static void begin(Rig *rig) {
  OK(clFinish(rig->queue));
  began_ns = now_ns();
}

static void end(Rig *rig) {
  OK(clFinish(rig->queue));
  printf("elapsed %lu\n", now_ns() - began_ns);
}

static void own_work(double ms) {
  for (unsigned long until = now_ns() + ms * 1e6; now_ns() < until;) {}
}

static char *touched(size_t bytes) { return memset(malloc(bytes), 1, bytes); }

static cl_mem written(Rig *rig, size_t bytes) {
  cl_mem buffer = buffer_of(rig, 0, bytes);
  fill(rig->queue, buffer, bytes, NULL);
  OK(clSetKernelArg(rig->bump, 0, sizeof buffer, &buffer));
  launch(rig->queue, rig->bump, 1);
  return buffer;
}

static void calibrate(void) {
  Rig rig = rig_spinning(1);
  unsigned long least_ns = -1;
  set_int(rig.spin, 200000);
  for (int i = 0; i < 5; i++) {
    begin(&rig);
    launch(rig.queue, rig.spin, 1);
    OK(clFinish(rig.queue));
    if (now_ns() - began_ns < least_ns) least_ns = now_ns() - began_ns;
  }
  printf("%.0f\n", 200000 * 1e6 / least_ns);
}

/* The twin holds its launches back until all are enqueued, so that no scheduler can open a gap. */
static void own_code(void) {
  Rig rig = rig_spinning(20);
  begin(&rig);
  if (fixed()) {
    cl_event gate = MAKE(clCreateUserEvent, rig.context);
    for (int i = 0; i < 20; i++) launch_after(rig.queue, rig.spin, gate, NULL);
    OK(clSetUserEventStatus(gate, CL_COMPLETE) | clFlush(rig.queue));
  }
  for (int i = 0; i < 20; i++) {
    if (!fixed()) launch(rig.queue, rig.spin, 1), OK(clFinish(rig.queue));
    usleep(20000);
  }
  end(&rig);
}

static void other_gaps(void) {
  Rig rig = rig_spinning(1);
  char options[32];
  launch(rig.queue, rig.bump, 1);
  OK(clFinish(rig.queue));
  /* A new option gets past the driver's cache. */
  sprintf(options, "-DNOW=%lu", now_ns());
  build(rig.context, KERNELS, options);
  launch(rig.queue, rig.bump, 1);
  OK(clFinish(rig.queue));
  cl_event gate = MAKE(clCreateUserEvent, rig.context);
  launch_after(rig.queue, rig.bump, gate, NULL);
  usleep((now_ns() - strtoul(options + 6, NULL, 10)) / 1000 + 300000);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(rig.queue));
}

static void unflushed(void) {
  Rig rig = rig_with(0);
  for (int i = 0; i < 3; i++) {
    launch(rig.queue, rig.bump, 1);
    if (fixed()) OK(clFlush(rig.queue));
    usleep(200000);
    OK(clFinish(rig.queue));
  }
}

static void finishes(void) {
  Rig rig = rig_spinning(0.2);
  begin(&rig);
  for (int i = 0; i < 500; i++) {
    own_work(0.1);
    launch(rig.queue, rig.spin, 1);
    OK(fixed() ? clFlush(rig.queue) : clFinish(rig.queue));
  }
  end(&rig);
}

static void short_finishes(void) {
  Rig rig = rig_spinning(0.03);
  begin(&rig);
  for (int i = 0; i < 5000; i++) {
    launch(rig.queue, rig.spin, 1);
    if (!fixed()) OK(clFinish(rig.queue));
  }
  end(&rig);
}

static void polling(void) {
  Rig rig = rig_spinning(2);
  begin(&rig);
  for (int i = 0; i < 40; i++) {
    cl_event event;
    own_work(1);
    launch_after(rig.queue, rig.spin, NULL, &event);
    OK(clFlush(rig.queue));
    while (!fixed() && INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE) usleep(50);
    OK(clReleaseEvent(event));
  }
  end(&rig);
}

/* Waits that bring data, that order two queues, and that are for a command's times. */
static void needed_waits(void) {
  Rig rig = rig_with(CL_QUEUE_PROFILING_ENABLE);
  cl_command_queue queues[] = {rig.queue, MAKE(clCreateCommandQueue, rig.context, rig.device, 0)};
  int result;
  cl_event event;
  for (int i = 0; i < 30; i++, own_work(1)) {
    launch_after(rig.queue, rig.spin, NULL, &event);
    OK(clWaitForEvents(1, &event));
    INFO(cl_ulong, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END);
  }
  for (int i = 0; i < 30; i++, own_work(1)) {
    launch(rig.queue, rig.spin, 1);
    OK(clEnqueueReadBuffer(rig.queue, rig.buffer, CL_FALSE, 0, sizeof result, &result, 0, NULL, NULL));
    OK(clFinish(rig.queue));
  }
  for (int i = 0; i < 60; i++, own_work(1)) {
    launch(queues[i / 2 % 2], rig.spin, 1);
    OK(clFinish(queues[i / 2 % 2]));
  }
}

static void blocking_writes(void) {
  Rig rig = rig_spinning(0.5);
  char *data = touched(BYTES);
  begin(&rig);
  for (int i = 0; i < 200; i++) {
    put(rig.queue, rig.buffer, !fixed(), BYTES, data);
    own_work(0.3);
    launch(rig.queue, rig.spin, 1);
    OK(clFlush(rig.queue));
  }
  end(&rig);
}

static void read_twice(void) {
  Rig rig = rig_spinning(1);
  cl_mem buffer = written(&rig, LARGE);
  char *data = touched(LARGE);
  begin(&rig);
  for (int i = 0; i < 8; i++) {
    launch(rig.queue, rig.bump, 1);
    for (int again = fixed(); again < 2; again++) get(rig.queue, buffer, 0, LARGE, data);
  }
  end(&rig);
}

static void overwritten(void) {
  Rig rig = rig_spinning(1);
  cl_mem buffer = written(&rig, LARGE);
  char *data = touched(LARGE);
  begin(&rig);
  for (int i = 0; i < 8; i++) {
    for (int again = fixed(); again < 2; again++) put(rig.queue, buffer, CL_TRUE, LARGE, data);
    launch(rig.queue, rig.bump, 1);
  }
  end(&rig);
}

/* The twin uploads only when the data has changed. */
static void uploaded_again(void) {
  Rig rig = rig_spinning(1);
  cl_mem buffer = written(&rig, LARGE);
  char *data = touched(LARGE);
  begin(&rig);
  for (int i = 0; i < 8; i++) {
    data[0] = i / 4;
    if (!fixed() || i % 4 == 0) put(rig.queue, buffer, CL_TRUE, LARGE, data);
    OK(clEnqueueCopyBuffer(rig.queue, buffer, rig.buffer, 0, 0, BYTES, 0, NULL, NULL));
  }
  end(&rig);
}

static void made_again(void) {
  Rig rig = rig_spinning(1);
  char *data = touched(LARGE);
  for (int i = 0; i < 4; i++) {
    data[0] = fixed() ? i : 0;
    OK(clReleaseMemObject(MAKE(clCreateBuffer, rig.context, CL_MEM_COPY_HOST_PTR, LARGE, data)));
  }
}

static void rows(void) {
  Rig rig = rig_spinning(1);
  cl_mem buffer = written(&rig, MIB);
  char *data = touched(MIB);
  size_t row = fixed() ? MIB : 1024;
  begin(&rig);
  for (int i = 0; i < 4; i++) {
    launch(rig.queue, rig.bump, 1);
    for (size_t at = 0; at < MIB; at += row) get(rig.queue, buffer, at, row, data + at);
  }
  end(&rig);
}

static void pageable(void) {
  Rig rig = rig_spinning(1);
  cl_mem buffer = written(&rig, LARGE), staging = buffer_of(&rig, CL_MEM_ALLOC_HOST_PTR, LARGE);
  char *pinned = memset(map(rig.queue, staging, CL_MAP_WRITE, LARGE), 1, LARGE), *data = touched(LARGE);
  /* These give the rule a speed to compare with. */
  for (int i = 0; calibration() && i < 2; i++) put(rig.queue, buffer, CL_TRUE, LARGE, pinned);
  begin(&rig);
  for (int i = 0; i < 8; i++) {
    put(rig.queue, buffer, CL_TRUE, LARGE, fixed() ? pinned : data);
    launch(rig.queue, rig.bump, 1);
  }
  end(&rig);
}

static void host_resident(void) {
  Rig rig = rig_spinning(50);
  cl_mem buffer = buffer_of(&rig, fixed() ? 0 : CL_MEM_ALLOC_HOST_PTR, BYTES);
  OK(clSetKernelArg(rig.spin, 0, sizeof buffer, &buffer));
  launch(rig.queue, rig.spin, 4);
  OK(clFinish(rig.queue));
}

static void tiny_kernels(void) {
  Rig rig = rig_spinning(1);
  set_int(rig.bump, fixed() ? 20000 : 1);
  begin(&rig);
  launch(rig.queue, rig.bump, fixed() ? 1 : 20000);
  end(&rig);
}

static void spin_in_groups(Rig *rig, size_t items, size_t local) {
  cl_mem buffer = written(rig, items * sizeof(int));
  OK(clSetKernelArg(rig->spin, 0, sizeof buffer, &buffer));
  for (int i = 0; i < 5; i++) {
    if (i == 1) begin(rig);
    /* The first launch compiles, on some drivers, and is kept brief. */
    set_int(rig->spin, i ? rounds(items > 1024 ? 0.03 : 3) : 1);
    OK(clEnqueueNDRangeKernel(rig->queue, rig->spin, 1, NULL, &items, &local, 0, NULL, NULL));
  }
  end(rig);
}

static void one_group(void) {
  Rig rig = rig_spinning(1);
  size_t most = INFO(size_t, clGetDeviceInfo, rig.device, CL_DEVICE_MAX_WORK_GROUP_SIZE), items = most < 1024 ? most : 1024;
  spin_in_groups(&rig, items, fixed() ? 32 : items);
}

static void lone_items(void) {
  Rig rig = rig_spinning(1);
  cl_uint units = INFO(cl_uint, clGetDeviceInfo, rig.device, CL_DEVICE_MAX_COMPUTE_UNITS);
  spin_in_groups(&rig, units * 8192, fixed() ? 128 : 1);
}

/* The twin's last build has other options, and so is no repeat. */
static void rebuilds(void) {
  Rig rig = rig_spinning(1);
  begin(&rig);
  for (int i = 0; i < 6; i++) {
    cl_program program = fixed() ? rig.program : build(rig.context, KERNELS, NULL);
    cl_kernel kernel = kernel_of(program, "bump", rig.buffer, i);
    launch(rig.queue, kernel, 1);
    OK(clFinish(rig.queue) | clReleaseKernel(kernel));
    if (!fixed()) OK(clReleaseProgram(program));
  }
  end(&rig);
  build(rig.context, KERNELS, "-DOTHER");
}

static void churn_of(size_t bytes, int times) {
  Rig rig = rig_spinning(1);
  cl_mem kept = written(&rig, bytes);
  begin(&rig);
  for (int i = 0; i < times; i++) {
    cl_mem buffer = fixed() ? kept : buffer_of(&rig, 0, bytes);
    fill(rig.queue, buffer, bytes, NULL);
    OK(clFinish(rig.queue));
    if (!fixed()) OK(clReleaseMemObject(buffer));
  }
  end(&rig);
}

static void churn(void) { churn_of(64 << 10, 5000); }

static void large_churn(void) { churn_of(2 * LARGE, 20); }

/* A chain of kernels on two queues sets the time; the host's work beside it does not. */
static void chain(void) {
  Rig rig = rig_spinning(20);
  cl_command_queue queues[] = {rig.queue, MAKE(clCreateCommandQueue, rig.context, rig.device, 0)};
  cl_event gate = MAKE(clCreateUserEvent, rig.context), event = gate, aside;
  launch_after(rig.queue, kernel_of(rig.program, "bump", buffer_of(&rig, 0, BYTES), 1), NULL, &aside);
  OK(clFlush(rig.queue));
  while (INFO(cl_int, clGetEventInfo, aside, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE) usleep(1000);
  usleep(100000);
  for (int i = 0; i < 6; i++) launch_after(queues[i % 2], rig.spin, event, &event);
  OK(clSetUserEventStatus(gate, CL_COMPLETE) | clFlush(queues[0]) | clFlush(queues[1]));
  OK(clWaitForEvents(1, &event));
}

SCENES(SCENE(calibrate), SCENE(own_code), SCENE(other_gaps), SCENE(unflushed), SCENE(finishes), SCENE(short_finishes),
       SCENE(polling), SCENE(needed_waits), SCENE(blocking_writes), SCENE(read_twice), SCENE(overwritten),
       SCENE(uploaded_again), SCENE(rows), SCENE(pageable), SCENE(host_resident), SCENE(tiny_kernels), SCENE(one_group),
       SCENE(lone_items), SCENE(rebuilds), SCENE(churn), SCENE(large_churn), SCENE(made_again), SCENE(chain))
