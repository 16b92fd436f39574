/* A driver for what no real one here has: three GPUs, a clock that is far off and drifts, AMD's
 * extensions, and extensions that clscope cannot know. A command takes half a millisecond.
 * With FAKE_BINARY, every build gives that file, and FAKE_DEVICE names the devices.
 *
 * These imitate what vendors' sources say:
 *   FAKE_EXTENSIONS  the devices' extensions
 *   FAKE_NUMBERS     answers to queries, such as "4254=16 1002=512" with the query's name in hexadecimal
 *   FAKE_LAZY        commands end only at clFinish, and a query of an unfinished one's status is reported
 *   FAKE_BATCHES     all commands between two waits get the same start and end
 *   FAKE_REFUSAL     the error for a queue with profiling
 *   -DEXPORTS_API    a program can use the driver with no loader */
#include "fixture.h"
#include <CL/cl_icd.h>

typedef struct Object {
  cl_icd_dispatch *table;
  const char *name;
  struct Object *owner;
  cl_ulong flags, start, end;
} Object;

static cl_icd_dispatch table;
static Object platform = {&table};
static Object devices[] = {{&table, "Fake Radeon 100"}, {&table, "Fake Radeon 100"}, {&table, "Fake Arc 4090"}};

/* Runs 800 parts in a million fast. */
static cl_ulong device_clock(unsigned long host) { return (1ul << 60) + host + host / 1250; }

static void *new_object(void *owner, cl_ulong flags, cl_int *status) {
  Object *object = calloc(1, sizeof *object);
  *object = (Object){&table, NULL, owner, flags};
  if (status) *status = CL_SUCCESS;
  return object;
}

#define QUERY size_t size, void *value, size_t *size_out
#define BYTES_OF(data, length) answer(data, length, size, value, size_out)
#define TEXT(text) BYTES_OF(text, strlen(text) + 1)
#define VALUE(type, number) BYTES_OF(&(type){number}, sizeof(type))

static cl_int answer(const void *data, size_t length, QUERY) {
  if (value && size < length) return CL_INVALID_VALUE;
  if (value) memcpy(value, data, length);
  if (size_out) *size_out = length;
  return CL_SUCCESS;
}

static cl_ulong finished_at, batch_start;

static cl_int info(Object *object, cl_uint name, QUERY) {
  char key[16], *numbers = getenv("FAKE_NUMBERS") ?: "";
  sprintf(key, "%x=", name);
  if (strstr(numbers, key)) return VALUE(cl_uint, strtoul(strstr(numbers, key) + strlen(key), NULL, 0));
  if (name == CL_DEVICE_EXTENSIONS && getenv("FAKE_EXTENSIONS")) return TEXT(getenv("FAKE_EXTENSIONS"));
  if (getenv("FAKE_LAZY") && name == CL_PROFILING_COMMAND_END && object->flags > finished_at) return CL_PROFILING_INFO_NOT_AVAILABLE;
  if (getenv("FAKE_LAZY") && name == CL_EVENT_COMMAND_EXECUTION_STATUS && object->flags > finished_at)
    return puts("flushed by a query"), VALUE(cl_int, CL_SUBMITTED);
  switch (name) {
    case 0x4038: /* CL_DEVICE_BOARD_NAME_AMD */ return TEXT("Fake Board");
    case 0x41e4: /* CL_DEVICE_SCHEDULING_CONTROLS_CAPABILITIES_ARM */ return VALUE(cl_ulong, getenv("FAKE_NUMBERS") ? 1 << 5 : 1);
    case CL_PLATFORM_NAME: case CL_PLATFORM_VENDOR: case CL_DEVICE_VENDOR: return TEXT(NAME);
    case CL_PLATFORM_VERSION: case CL_DEVICE_VERSION: return TEXT("OpenCL 1.2 fake");
    case CL_PLATFORM_EXTENSIONS: case CL_DEVICE_EXTENSIONS:
      if (getenv("FAKE_MODERN")) return TEXT("cl_khr_icd cl_khr_extended_versioning cl_khr_command_buffer cl_khr_command_buffer_mutable_dispatch");
      return TEXT(strstr(NAME, "NVIDIA") ? "cl_khr_icd cl_nv_device_attribute_query" : "cl_khr_icd");
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV: return VALUE(cl_uint, 9);
    case CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV: return VALUE(cl_uint, 0);
    case CL_DEVICE_EXTENSIONS_WITH_VERSION: case CL_PLATFORM_EXTENSIONS_WITH_VERSION: {
      cl_name_version all[] = {{CL_MAKE_VERSION(0, 9, 6), "cl_khr_command_buffer"}, {CL_MAKE_VERSION(0, 9, 3), "cl_khr_command_buffer_mutable_dispatch"}};
      return getenv("FAKE_MODERN") ? BYTES_OF(all, sizeof all) : CL_INVALID_VALUE;
    }
    case CL_DRIVER_VERSION: return TEXT("580.1");
    case CL_PLATFORM_ICD_SUFFIX_KHR: return TEXT("FAKE");
    case CL_DEVICE_NAME: return TEXT(getenv("FAKE_DEVICE") ?: object->name);
    case CL_DEVICE_VENDOR_ID: return VALUE(cl_uint, object - devices);
    case CL_DEVICE_TYPE: return VALUE(cl_ulong, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_PLATFORM: return VALUE(void *, &platform);
    case CL_DEVICE_PARENT_DEVICE: return VALUE(void *, NULL);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return VALUE(cl_uint, 60);
    case CL_CONTEXT_DEVICES: case CL_EVENT_COMMAND_QUEUE: return VALUE(void *, object->owner);
    case CL_CONTEXT_NUM_DEVICES: return VALUE(cl_uint, 1);
    case CL_QUEUE_PROPERTIES: return VALUE(cl_ulong, object->flags);
    case CL_EVENT_COMMAND_EXECUTION_STATUS: return VALUE(cl_int, CL_COMPLETE);
    case CL_PROFILING_COMMAND_QUEUED: return VALUE(cl_ulong, object->flags);
    case CL_PROFILING_COMMAND_SUBMIT: case CL_PROFILING_COMMAND_START: return VALUE(cl_ulong, object->start);
    case CL_PROFILING_COMMAND_END: return VALUE(cl_ulong, object->end);
    default: return CL_INVALID_VALUE;
  }
}

/* Programs and kernels, for one device at a time. A program's name is its options. */
static cl_int code_info(Object *object, cl_uint name, QUERY) {
  static char binary[1 << 20];
  static size_t length;
  if (!length) length = fread(binary, 1, sizeof binary, fopen(getenv("FAKE_BINARY"), "r"));
  switch (name) {
    case CL_PROGRAM_CONTEXT: return VALUE(void *, object->owner);
    case CL_PROGRAM_DEVICES: return VALUE(void *, object->owner->owner);
    case CL_PROGRAM_BINARY_SIZES: return VALUE(size_t, length);
    case CL_PROGRAM_BINARIES: return memcpy(*(void **)value, binary, length), CL_SUCCESS;
    case CL_PROGRAM_BUILD_STATUS: return VALUE(cl_int, CL_BUILD_SUCCESS);
    case CL_PROGRAM_BUILD_OPTIONS: return TEXT(object->name);
    case CL_PROGRAM_BUILD_LOG: return TEXT(getenv("FAKE_LOG") ?: "");
    case CL_KERNEL_NUM_ARGS: return VALUE(cl_uint, strcmp(object->name, "lent") ? 2 : 3);
    case CL_KERNEL_WORK_GROUP_SIZE: return VALUE(size_t, 256);
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: return VALUE(size_t, 32);
    case CL_KERNEL_LOCAL_MEM_SIZE: return VALUE(cl_ulong, 0);
    default: return getenv("FAKE_NUMBERS") ? info(object, name, size, value, size_out) : CL_INVALID_VALUE;
  }
}

static cl_int argument_info(void *kernel, cl_uint index, cl_uint name, QUERY) { return TEXT(index ? "arg1" : "arg0"); }

static cl_int code_info_on(Object *object, void *device, cl_uint name, QUERY) { return code_info(object, name, size, value, size_out); }

static cl_int device_ids(void *platform, cl_device_type type, cl_uint capacity, void **out, cl_uint *count) {
  if (!(type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT))) return CL_DEVICE_NOT_FOUND;
  for (cl_uint i = 0; i < capacity && i < 3; i++) out[i] = devices + i;
  if (count) *count = 3;
  return CL_SUCCESS;
}

static void *context(void *list, cl_uint count, void **given, void *notify, void *data, cl_int *status) {
  return new_object(given[0], 0, status);
}

static void *queue(void *context, void *device, cl_ulong flags, cl_int *status) {
  if (getenv("FAKE_REFUSAL") && flags & CL_QUEUE_PROFILING_ENABLE) return *status = atoi(getenv("FAKE_REFUSAL")), NULL;
  return new_object(device, flags, status);
}

static void *recording(Object *queue, cl_int *status) {
  return queue->flags == 1u << 30 ? new_object(queue, 0, status) : (*status = CL_INVALID_COMMAND_QUEUE, NULL);
}

static void *five_arguments(void *a, void *b, void *c, void *d, cl_int *status) { return new_object(a, 0, status); }
static void *from_binary(void *a, void *b, void *c, void *d, void *e, void *f, cl_int *status) { return new_object(a, 0, status); }

static void *kernel(void *program, const char *name, cl_int *status) {
  Object *object = new_object(program, 0, status);
  return object->name = strdup(name), object;
}

static cl_int build_program(Object *program, cl_uint count, void *list, const char *options) {
  return program->name = strdup(options ?: ""), CL_SUCCESS;
}

static cl_int succeed(void) { return CL_SUCCESS; }
static cl_int unsupported(void) { return CL_INVALID_OPERATION; }

/* Prints when the command truly starts, a little after it is queued. */
static cl_int command(void *queue, Object **event) {
  cl_ulong queued = device_clock(now_ns());
  unsigned long start = now_ns() + 300000;
  if (event) {
    *event = new_object(queue, queued, NULL);
    if (!batch_start || !getenv("FAKE_BATCHES")) batch_start = device_clock(start);
    (*event)->start = batch_start;
    (*event)->end = (*event)->start + 500000;
  }
  if (getenv("FAKE_SAYS_WHEN")) printf("started %lu\n", start);
  return CL_SUCCESS;
}

static cl_int launch_kernel(void *queue, void *kernel, cl_uint n, void *a, void *b, void *c, cl_uint m, void *d, Object **event) {
  return command(queue, event);
}

static cl_int task(void *queue, void *kernel, cl_uint m, void *list, Object **event) { return command(queue, event); }
static cl_int finish(void *queue) { return usleep(1000), batch_start = 0, finished_at = device_clock(now_ns()), CL_SUCCESS; }
static void *svm_alloc(void *context, cl_ulong flags, size_t size, cl_uint alignment) { return malloc(size); }

static cl_int svm_copy(void *queue, cl_bool blocking, void *to, void *from, size_t size, cl_uint n, void *list, Object **event) {
  memcpy(to, from, size);
  return command(queue, event);
}

static void *open_file(void *context, cl_uint flags, void *name, cl_int *status) { return new_object(context, 0, status); }
static cl_int sum_of_eight(long a, long b, long c, long d, long e, long f, long g, long h) { return a + b + c + d + e + f + g + h - 36; }

/* With FAKE_MODERN: transfers, semaphores, command buffers and a default queue, which do nothing. */
static cl_int transfer(void *queue, void *buffer, cl_bool blocking, size_t at, size_t size, void *host, cl_uint n, void *list, Object **event) {
  return command(queue, event);
}

static cl_int seven_arguments(void *queue, cl_uint n, void *a, void *b, cl_uint m, void *list, Object **event) { return command(queue, event); }
static cl_int run_recording(cl_uint n, void **queues, void *recording, cl_uint m, void *list, Object **event) { return command(*queues, event); }
static void *any_object(void *owner) { return new_object(owner, 0, NULL); }
static void *default_queue(void *context, void *device, void *list, cl_int *status) { 
  static Object only = {&table, NULL, devices};
  return *status = CL_SUCCESS, &only;
}

static cl_int platform_ids(cl_uint capacity, void **out, cl_uint *count) {
  if (capacity) out[0] = &platform;
  if (count) *count = 1;
  return CL_SUCCESS;
}

static void *extension(void *platform, const char *name) {
  const struct { const char *name; void *function; } known[] = {
      {"clIcdGetPlatformIDsKHR", platform_ids}, {"clGetPlatformInfo", info},
      {"clSVMAllocAMD", svm_alloc}, {"clEnqueueSVMMemcpyAMD", svm_copy},
      {"clCreateSsgFileObjectAMD", open_file}, {"clRetainSsgFileObjectAMD", RETAINS},
      {"clCommandBarrierWithWaitListKHR", sum_of_eight}, {"clDoSomethingNewFAKE", sum_of_eight},
      {"clEnqueueSomethingFAKE", succeed}, {"clNewRecordingQCOM", recording}, {"clEnqueueNDCountKernelINTEL", launch_kernel},
      {"clEnqueueCopyBufferP2PAMD", launch_kernel}};
  const struct { const char *name; void *function; } modern[] = {
      {"clCreateSemaphoreWithPropertiesKHR", any_object}, {"clEnqueueSignalSemaphoresKHR", seven_arguments},
      {"clEnqueueWaitSemaphoresKHR", seven_arguments}, {"clCreateCommandBufferKHR", any_object},
      {"clCommandNDRangeKernelKHR", succeed}, {"clUpdateMutableCommandsKHR", succeed}, {"clEnqueueCommandBufferKHR", run_recording}};
  for (size_t i = 0; getenv("FAKE_MODERN") && i < sizeof modern / sizeof *modern; i++)
    if (!strcmp(name, modern[i].name)) return modern[i].function;
  for (size_t i = 0; i < sizeof known / sizeof *known; i++)
    if (!strcmp(name, known[i].name)) return known[i].function;
  return NULL;
}

static void *no_image(void *context, cl_mem_flags flags, void *format, void *description, void *host, cl_int *status) {
  if (status) *status = CL_INVALID_OPERATION;
  return NULL;
}

void *clGetExtensionFunctionAddress(const char *name) {
  for (size_t i = 0; i < sizeof table / sizeof(void *); i++) ((void **)&table)[i] = unsupported;
#define SET(slot, function) table.slot = (void *)function
  SET(clGetPlatformInfo, info); SET(clGetDeviceInfo, info); SET(clGetContextInfo, info);
  SET(clGetCommandQueueInfo, info); SET(clGetEventInfo, info); SET(clGetEventProfilingInfo, info);
  SET(clGetDeviceIDs, device_ids); SET(clCreateContext, context); SET(clCreateCommandQueue, queue);
  SET(clCreateBuffer, five_arguments); SET(clCreateProgramWithSource, five_arguments); SET(clCreateKernel, kernel);
  SET(clBuildProgram, build_program); SET(clSetKernelArg, succeed); SET(clFinish, finish);
  SET(clRetainEvent, succeed); SET(clReleaseEvent, succeed); SET(clEnqueueNDRangeKernel, launch_kernel);
  SET(clGetExtensionFunctionAddressForPlatform, extension); SET(clEnqueueTask, task);
  SET(clCreateImage, no_image);
  if (getenv("FAKE_MODERN")) {
    SET(clEnqueueReadBuffer, transfer); SET(clEnqueueWriteBuffer, transfer); SET(clWaitForEvents, succeed);
    SET(clCreateCommandQueueWithProperties, default_queue); SET(clReleaseCommandQueue, succeed);
  }
  if (getenv("FAKE_BINARY")) {
    SET(clGetProgramInfo, code_info); SET(clGetKernelInfo, code_info); SET(clCreateProgramWithBinary, from_binary);
    SET(clGetProgramBuildInfo, code_info_on); SET(clGetKernelWorkGroupInfo, code_info_on); SET(clReleaseKernel, succeed);
    if (getenv("FAKE_NUMBERS")) SET(clGetKernelArgInfo, argument_info);
  }
  return extension(NULL, name);
}

#ifdef EXPORTS_API
#define EXPORT(name, function) __asm__(".globl " #name "\n.set " #name ", " #function);
EXPORT(clIcdGetPlatformIDsKHR, platform_ids) EXPORT(clGetPlatformIDs, platform_ids) EXPORT(clGetPlatformInfo, info)
EXPORT(clGetDeviceIDs, device_ids) EXPORT(clGetDeviceInfo, info) EXPORT(clCreateContext, context) EXPORT(clGetContextInfo, info)
EXPORT(clCreateCommandQueue, queue) EXPORT(clGetCommandQueueInfo, info) EXPORT(clCreateBuffer, five_arguments)
EXPORT(clCreateImage, no_image) EXPORT(clCreateProgramWithSource, five_arguments) EXPORT(clBuildProgram, build_program) EXPORT(clCreateKernel, kernel)
EXPORT(clSetKernelArg, succeed) EXPORT(clFinish, finish) EXPORT(clGetEventInfo, info) EXPORT(clGetEventProfilingInfo, info)
EXPORT(clReleaseEvent, succeed) EXPORT(clEnqueueWriteBuffer, transfer) EXPORT(clGetExtensionFunctionAddressForPlatform, extension)

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint n, const size_t *offset, const size_t *global,
                              const size_t *local, cl_uint m, const cl_event *list, cl_event *event) {
  return command(queue, (Object **)event);
}

/* In terms of another public function. */
cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint m, const cl_event *list, cl_event *event) {
  return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){1}, NULL, m, list, event);
}
#endif
