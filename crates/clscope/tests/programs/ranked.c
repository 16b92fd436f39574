/* A rank of a job: rank N launches 10 * (N + 1) times. */
#include "fixture.h"

/* Open MPI's own, declared here so that its headers are not needed. */
int MPI_Init(int *, char ***);
int MPI_Finalize(void);

static void work_as(const char *rank) {
  Rig rig = rig_with(0);
  static char host[BYTES];
  OK(clEnqueueWriteBuffer(rig.queue, rig.buffer, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
  launch(rig.queue, rig.bump, 10 * (atoi(rank) + 1));
  OK(clFinish(rig.queue));
}

static void mpi(void) {
  OK(MPI_Init(NULL, NULL));
  work_as(getenv("OMPI_COMM_WORLD_RANK"));
  OK(MPI_Finalize());
}

static void task(void) { work_as(arguments[0]); }

SCENES(SCENE(mpi), SCENE(task))
