/* Writes of known bytes. Byte i of `bytes` is i * 7 + i / 251. */
#include "fixture.h"

enum { LARGE = 300001 };
static unsigned char bytes[LARGE];

static Rig start(void) {
  for (int i = 0; i < LARGE; i++) bytes[i] = i * 7 + i / 251;
  return rig_with(0);
}

static void shapes(void) {
  Rig rig = start();
  cl_mem large = MAKE(clCreateBuffer, rig.context, CL_MEM_COPY_HOST_PTR, LARGE, bytes);
  MAKE(clCreateBuffer, rig.context, CL_MEM_USE_HOST_PTR, 64, bytes + 4096);
  OK(clEnqueueWriteBuffer(rig.queue, large, CL_TRUE, 0, LARGE, bytes, 0, NULL, NULL));
  OK(clEnqueueWriteBuffer(rig.queue, large, CL_FALSE, 100, 50, bytes + 3, 0, NULL, NULL));
  size_t zero[3] = {0}, from[3] = {2, 1, 1}, region[3] = {8, 3, 2};
  OK(clEnqueueWriteBufferRect(rig.queue, large, CL_TRUE, zero, from, region, 0, 0, 16, 80, bytes, 0, NULL, NULL));

  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  cl_mem image = MAKE(clCreateImage2D, rig.context, 0, &format, 8, 8, 0, NULL);
  OK(clEnqueueWriteImage(rig.queue, image, CL_TRUE, zero, (size_t[]){5, 3, 1}, 32, 0, bytes, 0, NULL, NULL));

  unsigned char copy[64];
  void *shared = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, 64, 0);
  OK(clEnqueueSVMMemcpy(rig.queue, CL_TRUE, shared, bytes, 64, 0, NULL, NULL));
  OK(clEnqueueSVMMemcpy(rig.queue, CL_TRUE, copy, shared, 64, 0, NULL, NULL));
  EXPECT(clEnqueueWriteBuffer(rig.queue, large, CL_TRUE, 0, 1 << 30, (void *)8, 0, NULL, NULL), CL_INVALID_VALUE);
}

/* The first write sends what a read has yet to fetch. */
static void relay(void) {
  Rig rig = start();
  cl_event gate = MAKE(clCreateUserEvent, rig.context);
  OK(clEnqueueReadBuffer(rig.queue, rig.buffer, CL_FALSE, 0, 64, bytes, 1, &gate, NULL));
  OK(clEnqueueWriteBuffer(rig.queue, rig.buffer, CL_FALSE, 64, 64, bytes, 0, NULL, NULL));
  OK(clEnqueueWriteBuffer(rig.queue, rig.buffer, CL_FALSE, 64, 64, bytes + 64, 0, NULL, NULL));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(rig.queue));
  OK(clEnqueueWriteBuffer(rig.queue, rig.buffer, CL_FALSE, 64, 64, bytes, 0, NULL, NULL));
  OK(clFinish(rig.queue));
}

SCENES(SCENE(shapes), SCENE(relay))
