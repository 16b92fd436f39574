/* A host that spends its time in known ways between launches. */
#include "fixture.h"
#include <poll.h>
#include <sys/epoll.h>

#define APART __attribute__((noinline, noclone))
static volatile unsigned sink;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static APART void crunch(int ms) {
  unsigned long until = now_ns() + ms * 1000000ul;
  while (now_ns() < until)
    for (int i = 0; i < 100000; i++) sink = sink * 3 + i; // crunching
}

static APART void prepare(void) { crunch(60), sink++; }
static APART void rest(void) { OK(usleep(30000)), sink++; }

static APART void listen_to(int pipe) {
  EXPECT(poll(&(struct pollfd){pipe, POLLIN}, 1, 30), 0);
  sink++;
}

static APART void queue_up(void) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_sec += (until.tv_nsec + 30000000) / 1000000000, until.tv_nsec = (until.tv_nsec + 30000000) % 1000000000;
  EXPECT(pthread_mutex_timedlock(&lock, &until), ETIMEDOUT);
}

static APART void start_up(void) { crunch(1000), sink++; }

static void steps(void) {
  int ends[2];
  OK(pipe(ends) | pthread_mutex_lock(&lock));
  start_up();
  Rig rig = rig_with(0);
  for (int i = 0; i < 12; i++) {
    launch(rig.queue, rig.spin, 1);
    OK(clFinish(rig.queue));
    prepare(), rest(), listen_to(ends[0]), queue_up();
  }
  launch(rig.queue, rig.spin, 1);
  OK(clFinish(rig.queue));
}

static void on_signal(int number) { _exit(50); }

/* epoll_wait fails with EINTR after any stop, even one by ptrace with no signal. */
static void undisturbed(void) {
  rig_with(0);
  for (int number = 1; number < SIGRTMAX; number++) signal(number, on_signal);
  int set = epoll_create1(0);
  for (int i = 0; i < 100; i++) {
    crunch(2);
    EXPECT(epoll_wait(set, &(struct epoll_event){0}, 1, 2), 0);
  }
}

SCENES(SCENE(steps), SCENE(undisturbed))
