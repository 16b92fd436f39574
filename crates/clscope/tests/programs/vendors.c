/* Correct programs for the scripted driver, as it imitates one vendor or another. */
#include "faults.h"

#define FUNCTION(result, name) result (*name)() = clGetExtensionFunctionAddressForPlatform(rig.platform, #name)

static void tasks(void) {
  Rig rig = rig_with(0);
  for (int i = 0; i < 10; i++) OK(clEnqueueTask(rig.queue, rig.bump, 0, NULL, NULL));
  OK(clFinish(rig.queue));
}

/* Leaves its commands unflushed for long enough to be polled, and makes a buffer meanwhile. */
static void unflushed(void) {
  Rig rig = rig_with(0);
  launch(rig.queue, rig.bump, 5);
  usleep(200000);
  buffer_of(&rig, 0, BYTES);
  OK(clFinish(rig.queue));
}

/* batches LENGTH */
static void batches(void) {
  Rig rig = rig_with(0);
  launch(rig.queue, rig.spin, 1);
  for (int round = 0; round < 3; round++) {
    OK(clFinish(rig.queue));
    launch(rig.queue, rig.bump, atoi(arguments[0]));
  }
  OK(clFinish(rig.queue));
}

/* groups COUNT SIZE */
static void groups(void) {
  Rig rig = rig_with(0);
  size_t local = atoi(arguments[1]), global = atoi(arguments[0]) * local;
  for (int round = 0; round < 100; round++) {
    OK(clEnqueueNDRangeKernel(rig.queue, rig.bump, 1, NULL, &global, &local, 0, NULL, NULL));
    OK(clFinish(rig.queue));
  }
}

static void recordable(void) {
  Rig rig = rig_with(0);
  FUNCTION(void *, clNewRecordingQCOM);
  MAKE(clNewRecordingQCOM, MAKE(clCreateCommandQueue, rig.context, rig.device, 1u << 30));
}

static void functions(void) {
  Rig rig = rig_with(0);
  FUNCTION(cl_int, clEnqueueNDCountKernelINTEL);
  FUNCTION(cl_int, clEnqueueCopyBufferP2PAMD);
  OK(clEnqueueNDCountKernelINTEL(rig.queue, rig.bump, 1, NULL, (size_t[]){6}, (size_t[]){32}, 0, NULL, NULL));
  OK(clEnqueueCopyBufferP2PAMD(rig.queue, rig.buffer, buffer_of(&rig, 0, BYTES), 0ul, 0ul, 512ul, 0, NULL, NULL));
  OK(clFinish(rig.queue));
}

/* Two queues write one buffer at once, after a function that clscope does not know is looked up, or `called`. */
static void unknown_function(void) {
  static char data[BYTES];
  Rig rig = rig_with(0);
  FUNCTION(cl_int, clEnqueueSomethingFAKE);
  if (arguments[0]) OK(clEnqueueSomethingFAKE());
  put(rig.queue, rig.buffer, CL_FALSE, BYTES, data);
  put(MAKE(clCreateCommandQueue, rig.context, rig.device, 0), rig.buffer, CL_FALSE, BYTES, data);
}

/* A function of the dispatch table, for which a loader gives its own entry. */
static void by_name(void) {
  Rig rig = rig_with(0);
  FUNCTION(cl_int, clEnqueueAcquireEGLObjectsKHR);
  for (int i = 0; i < 3; i++) clEnqueueAcquireEGLObjectsKHR(rig.queue, 1, &rig.buffer, 0, NULL, NULL);
}

/* Tries to create an image, to learn whether the device has any. */
static void probes_images(void) {
  cl_image_desc line = {CL_MEM_OBJECT_IMAGE1D, 16};
  clCreateImage(rig_with(0).context, 0, &(cl_image_format){CL_R, CL_FLOAT}, &line, NULL, NULL);
}

SCENES(SCENE(probes_images), SCENE(tasks), SCENE(unflushed), SCENE(batches), SCENE(groups), SCENE(recordable), SCENE(functions),
       SCENE(unknown_function), SCENE(by_name))
