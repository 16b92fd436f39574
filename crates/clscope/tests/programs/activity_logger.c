/* Stands for AMD's library, whose functions fail when AMD's profiler is not there. */
#define ABSENT(name) int name() { return -4; }

ABSENT(amdtInitializeActivityLogger)
ABSENT(amdtBeginMarker)
ABSENT(amdtEndMarker)
ABSENT(amdtEndMarkerEx)
ABSENT(amdtStopProfiling)
ABSENT(amdtResumeProfiling)
ABSENT(amdtFinalizeActivityLogger)
