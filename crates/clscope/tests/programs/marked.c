/* Marks its phases through NVTX and through ActivityLogger. */
#include "fixture.h"
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

int amdtInitializeActivityLogger(), amdtBeginMarker(), amdtEndMarker(), amdtEndMarkerEx(), amdtStopProfiling(),
    amdtResumeProfiling(), amdtFinalizeActivityLogger();

static Rig rig;

static void *elsewhere(void *range) {
  launch(rig.queue, rig.spin, 8);
  nvtxRangeEnd(*(nvtxRangeId_t *)range);
  return NULL;
}

static void nvtx(void) {
  nvtxRangePushA("set-up");
  rig = rig_with(0);
  nvtxRangePop();
  launch(rig.queue, rig.bump, 16);
  for (int frame = 0; frame < 3; frame++) {
    EXPECT(nvtxRangePushA("frame"), 0);
    launch(rig.queue, rig.bump, 1);
    EXPECT(nvtxRangePushW(L"inner \u00e9"), 1);
    launch(rig.queue, rig.spin, 2);
    usleep(10000);
    EXPECT(nvtxRangePop(), 1);
    nvtxMarkA("tick");
    nvtxRangePop();
  }
  EXPECT(nvtxRangePop() < 0, 1);
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t attributes = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  attributes.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  nvtxDomainRangePushEx(domain, &attributes);
  launch(rig.queue, rig.bump, 4);
  nvtxDomainRangePop(domain);
  pthread_t thread;
  nvtxRangeId_t range = nvtxRangeStartA("across threads");
  OK(pthread_create(&thread, NULL, elsewhere, &range) || pthread_join(thread, NULL));
  OK(clFinish(rig.queue));
}

static void logger(void) {
  enum { TRACE = 1, COUNTERS = 2 };
  OK(amdtInitializeActivityLogger());
  rig = rig_with(0);
  launch(rig.queue, rig.bump, 1);
  amdtStopProfiling(TRACE);
  launch(rig.queue, rig.bump, 100);
  cl_kernel late = kernel_of(rig.program, "spin", MAKE(clCreateBuffer, rig.context, 0, BYTES, NULL), 1);
  OK(amdtResumeProfiling(TRACE));
  OK(amdtStopProfiling(COUNTERS));
  int (*begin)() = dlsym(dlopen(arguments[0], RTLD_NOW), "amdtBeginMarker");
  OK(amdtBeginMarker("solve", "group", NULL));
  OK(begin("placeholder", NULL, NULL));
  launch(rig.queue, late, 2);
  OK(amdtEndMarkerEx("renamed", NULL, NULL));
  OK(amdtEndMarker());
  EXPECT(amdtEndMarker(), -3);
  EXPECT(amdtBeginMarker(NULL, NULL, NULL), -5);
  OK(clFinish(rig.queue));
  OK(amdtFinalizeActivityLogger());
}

SCENES(SCENE(nvtx), SCENE(logger))
