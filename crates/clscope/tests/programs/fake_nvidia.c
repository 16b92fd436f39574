/* Stands in for NVIDIA's driver, and for the part of CUPTI that needs a GPU. It is compiled against
   CUPTI's own headers, and the real library behind it does the rest. The GPU is called FAKE_GPU.
   FAKE_TROUBLE is "permission", "overflow" or "crash". */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
typedef void *CUcontext;
typedef int CUdevice;
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

static bool has(const char *trouble) { return !strcmp(getenv("FAKE_TROUBLE") ?: "", trouble); }

int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { return *version = 12080, 0; }
int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGet(int *device, int index) { return *device = index, 0; }
int cuDeviceGetName(char *name, int room, int device) { return snprintf(name, room, "%s", getenv("FAKE_GPU")), 0; }
int cuDeviceGetUuid_v2(char *uuid, int device) { return memset(uuid, 7, 16), 0; }

/* An image holds this; the ring is the time since `decoded_ns`. */
typedef struct {
  uint64_t start_ns, count;
} Image;
static uint64_t interval_ns, decoded_ns, stopped_ns, room, decodes;

static uint64_t wall_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * 1000000000ul + time.tv_nsec;
}

#define DEFINE(function, type, ...)                                                        \
  CUptiResult function(CUpti_##type##_Params *p) {                                         \
    if (p->structSize != CUpti_##type##_Params_STRUCT_SIZE || p->pPriv) return CUPTI_ERROR_INVALID_PARAMETER; \
    __VA_ARGS__;                                                                           \
    return CUPTI_SUCCESS;                                                                  \
  }
#define SAMPLER(function, type, ...) \
  DEFINE(cuptiPmSampling##function, PmSampling_##type, if (p->pPmSamplingObject != (void *)&room) abort(); __VA_ARGS__)

DEFINE(cuptiProfilerInitialize, Profiler_Initialize)
DEFINE(cuptiDeviceGetChipName, Device_GetChipName, p->pChipName = "GH100")
DEFINE(cuptiPmSamplingGetCounterAvailability, PmSampling_GetCounterAvailability,
       if (has("permission")) return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
DEFINE(cuptiPmSamplingEnable, PmSampling_Enable, p->pPmSamplingObject = (void *)&room)
SAMPLER(Disable, Disable)
SAMPLER(SetConfig, SetConfig, interval_ns = p->samplingInterval;
        if (p->triggerMode != CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL || !p->pConfig[0]) abort())
SAMPLER(GetCounterDataSize, GetCounterDataSize, room = p->maxSamples; p->counterDataSize = sizeof(Image))
SAMPLER(CounterDataImageInitialize, CounterDataImage_Initialize, memset(p->pCounterData, 0, p->counterDataSize))
SAMPLER(Start, Start, decoded_ns = wall_ns())
SAMPLER(Stop, Stop, stopped_ns = wall_ns())

static void decode(CUpti_PmSampling_DecodeData_Params *p) {
  if (has("crash")) abort();
  uint64_t waiting = ((stopped_ns ?: wall_ns()) - decoded_ns) / interval_ns;
  Image image = {decoded_ns, waiting < room ? waiting : room};
  decoded_ns += image.count * interval_ns;
  if ((p->overflow = has("overflow") && ++decodes == 2)) image.count = 0;
  memcpy(p->pCounterDataImage, &image, sizeof image);
  p->decodeStopReason = waiting > room ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL
                                       : CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS;
}

SAMPLER(DecodeData, DecodeData, decode(p))
DEFINE(cuptiPmSamplingGetCounterDataInfo, PmSampling_GetCounterDataInfo,
       p->numCompletedSamples = ((Image *)p->pCounterDataImage)->count)
SAMPLER(CounterDataGetSampleInfo, CounterData_GetSampleInfo,
        p->startTimestamp = ((Image *)p->pCounterDataImage)->start_ns + p->sampleIndex * interval_ns;
        p->endTimestamp = p->startTimestamp + interval_ns)
/* Each metric's value is the length of its name. */
DEFINE(cuptiProfilerHostEvaluateToGpuValues, Profiler_Host_EvaluateToGpuValues,
       for (size_t i = 0; i < p->numMetrics; i++) p->pMetricValues[i] = strlen(p->ppMetricNames[i]))
