/* Work to compare between runs. */
#include "fixture.h"

/* Arguments: the rounds of `spin`, and how often it is launched. All else stays the same. */
static void steps(void) {
  Rig rig = rig_with(0);
  static char host[BYTES];
  set_int(rig.spin, atoi(arguments[0]));
  for (int step = atoi(arguments[1]); step > 0; step--) {
    OK(clEnqueueWriteBuffer(rig.queue, rig.buffer, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    size_t items = ITEMS;
    OK(clEnqueueNDRangeKernel(rig.queue, rig.spin, 1, NULL, &items, &items, 0, NULL, NULL));
    launch(rig.queue, rig.bump, 1);
    OK(clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
  }
}

SCENES(SCENE(steps))
