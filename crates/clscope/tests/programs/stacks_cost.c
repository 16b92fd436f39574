/* Prints the processor time of one cheap call that gets a stack, from as deep as the argument says. */
#include "fixture.h"

enum { ROUNDS = 20, CALLS = 20000 };

static double cpu_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

__attribute__((noinline)) static double descend(int depth, cl_command_queue queue) {
  if (depth > 2) {
    volatile double ns = descend(depth - 1, queue);
    return ns;
  }
  double began = cpu_ns();
  for (int i = 0; i < CALLS; i++) OK(clFinish(queue));
  return (cpu_ns() - began) / CALLS;
}

int main(int argc, char **argv) {
  Rig rig = rig_with(0);
  double best = 1e9;
  for (int round = 0; round < ROUNDS; round++) {
    double ns = descend(argc > 1 ? atoi(argv[1]) : 10, rig.queue);
    if (ns < best) best = ns;
  }
  printf("%.0f ns a call\n", best);
}
