/* Programs that look wrong and are not. */
#include "faults.h"

static int data[BYTES / sizeof(int)];

static cl_command_queue second_queue(Rig *rig) { return MAKE(clCreateCommandQueue, rig->context, rig->device, 0); }

/* A kernel gets the start of an allocation and writes its end, while a copy writes its start. */
static void shared_halves(void) {
  Rig rig = rig_with(0);
  cl_command_queue other = second_queue(&rig);
  int *shared = clSVMAlloc(rig.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0);
  OK(clSetKernelArgSVMPointer(rig.bump, 0, shared));
  OK(clEnqueueNDRangeKernel(rig.queue, rig.bump, 1, &(size_t){512}, &(size_t){512}, NULL, 0, NULL, NULL));
  OK(clEnqueueSVMMemcpy(other, CL_TRUE, shared, data, BYTES / 2, 0, NULL, NULL));
  clSVMFree(rig.context, (clFinish(rig.queue), shared));
}

static void CL_CALLBACK linked(cl_program program, void *unused) { INFO(cl_uint, clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES); }

/* The driver gives a new program the handle of a released one, and the callback sees it first. */
static void link_callback(void) {
  Rig rig = rig_with(0);
  cl_program unit = MAKE(clCreateProgramWithSource, rig.context, 1, (const char *[]){KERNELS}, NULL);
  OK(clCompileProgram(unit, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
  for (int i = 0; i < 6; i++) OK(clReleaseProgram(MAKE(clLinkProgram, rig.context, 0, NULL, NULL, 1, &unit, linked, NULL)));
}

static void held_map(void) {
  Rig rig = rig_with(0);
  cl_event gate = MAKE(clCreateUserEvent, rig.context);
  void *mapped = MAKE(clEnqueueMapBuffer, rig.queue, rig.buffer, CL_FALSE, CL_MAP_READ, 0, BYTES, 1, &gate, NULL);
  put(second_queue(&rig), rig.buffer, CL_TRUE, BYTES, data);
  OK(clSetUserEventStatus(gate, CL_COMPLETE) | clFinish(rig.queue));
  OK(clEnqueueUnmapMemObject(rig.queue, rig.buffer, mapped, 0, NULL, NULL) | clFinish(rig.queue));
}

static void staging(void) {
  Rig rig = rig_with(0);
  get(rig.queue, rig.buffer, 0, BYTES, map(rig.queue, buffer_of(&rig, CL_MEM_ALLOC_HOST_PTR, BYTES), CL_MAP_READ, BYTES));
}

/* A launch of no work-items touches nothing. */
static void empty_launch(void) {
  Rig rig = rig_with(0);
  OK(clEnqueueNDRangeKernel(second_queue(&rig), rig.bump, 1, NULL, &(size_t){0}, NULL, 0, NULL, NULL));
  get(rig.queue, rig.buffer, 0, BYTES, data);
}

#define EXTENSION(type, name) ((type (*)())clGetExtensionFunctionAddressForPlatform(rig.platform, #name))

static void semaphore(void) {
  Rig rig = rig_with(0);
  cl_command_queue other = second_queue(&rig);
  void *flag = EXTENSION(void *, clCreateSemaphoreWithPropertiesKHR)(rig.context, (cl_ulong[]){0x203d, 1, 0}, NULL);
  put(rig.queue, rig.buffer, CL_FALSE, BYTES, data);
  OK(EXTENSION(cl_int, clEnqueueSignalSemaphoresKHR)(rig.queue, 1, &flag, NULL, 0, NULL, NULL));
  OK(EXTENSION(cl_int, clEnqueueWaitSemaphoresKHR)(other, 1, &flag, NULL, 0, NULL, NULL) | clFinish(other));
  get(other, rig.buffer, 0, BYTES, data);
}

static void default_queue(void) {
  Rig rig = rig_with(0);
  cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, 0};
  cl_command_queue queue = MAKE(clCreateCommandQueueWithProperties, rig.context, rig.device, list);
  EXPECT(MAKE(clCreateCommandQueueWithProperties, rig.context, rig.device, list), queue);
  OK(clReleaseCommandQueue(queue) | clReleaseCommandQueue(queue));
}

/* A recorded launch is given another buffer, and runs on another queue. */
static void changed_recording(void) {
  Rig rig = rig_with(0);
  cl_command_queue other = second_queue(&rig);
  cl_mem later = buffer_of(&rig, 0, BYTES);
  void *command, *recording = EXTENSION(void *, clCreateCommandBufferKHR)(1, &rig.queue, NULL, NULL);
  OK(EXTENSION(cl_int, clCommandNDRangeKernelKHR)(recording, NULL, NULL, rig.bump, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, NULL, &command));
  OK(EXTENSION(cl_int, clUpdateMutableCommandsKHR)(recording, 0, NULL, NULL));
  cl_event ran;
  put(other, rig.buffer, CL_FALSE, BYTES, data);
  OK(EXTENSION(cl_int, clEnqueueCommandBufferKHR)(1, &other, recording, 0, NULL, &ran) | clWaitForEvents(1, &ran));
  get(rig.queue, rig.buffer, 0, BYTES, data);
  get(rig.queue, later, 0, BYTES, data);
}

SCENES(SCENE(shared_halves), SCENE(link_callback), SCENE(held_map), SCENE(staging), SCENE(empty_launch), SCENE(semaphore),
       SCENE(default_queue), SCENE(changed_recording))
