/* Programs at their worst. */
#include "fixture.h"
#include <fcntl.h>
#include <sys/syscall.h>

static Rig rig;

static void work(int launches) {
  if (!rig.queue) rig = rig_with(0);
  launch(rig.queue, rig.bump, launches);
  OK(clFinish(rig.queue));
}

/* Launches 1,001 kernels with no sync of the last 1,000, which have finished when this returns. */
static void work_unsynchronised(void) {
  cl_event last;
  work(1);
  launch(rig.queue, rig.bump, 999);
  launch_after(rig.queue, rig.bump, NULL, &last);
  OK(clFlush(rig.queue));
  while (INFO(cl_int, clGetEventInfo, last, CL_EVENT_COMMAND_EXECUTION_STATUS) != CL_COMPLETE) usleep(1000);
}

static void die(void) {
  const char *how = arguments[0];
  work_unsynchronised();
  /* Far more than the promised 100 ms, so that a busy machine does not fail the test. */
  if (strcmp(how, "exit")) usleep(600000);
  for (int i = 0; i < 50000; i++) set_int(rig.bump, i);
  if (!strcmp(how, "kill")) raise(SIGKILL);
  if (!strcmp(how, "kill_job")) kill(0, SIGKILL);
  if (!strcmp(how, "interrupt")) signal(SIGINT, SIG_DFL), kill(0, SIGINT), pause();
  if (!strcmp(how, "fault")) signal(SIGSEGV, SIG_DFL), *(volatile int *)8 = 0;
  if (!strcmp(how, "abort")) abort();
  if (!strcmp(how, "_exit")) _exit(3);
  if (!strcmp(how, "exec")) execl("/proc/self/exe", "hardship", "brief", NULL);
}

static void brief(void) { work(7); }

static void block_queue(void) {
  work(1);
  launch_after(rig.queue, rig.spin, MAKE(clCreateUserEvent, rig.context), NULL);
}

static void hang(void) {
  block_queue();
  clFinish(rig.queue);
}

static void exit_blocked(void) { block_queue(); }

static void crash_in_driver(void) {
  work(1);
  signal(SIGSEGV, SIG_DFL);
  clSetKernelArg(rig.bump, 1, sizeof(int), (void *)8);
}

static void failed_dependency(void) {
  work(1);
  cl_event gate = MAKE(clCreateUserEvent, rig.context), event;
  launch_after(rig.queue, rig.spin, gate, &event);
  OK(clSetUserEventStatus(gate, -7));
  while (INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE) usleep(1000);
}

static void children(void) {
  char command[4200];
  work(1);
  OK(system("true"));
  snprintf(command, sizeof command, "/proc/%d/exe brief", getpid());
  OK(system(command));
  /* One child through libc, and one that no fork handler hears of. */
  for (int raw = 0; raw < 2; raw++) {
    pid_t child = raw ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
    if (!child) {
      for (int i = 0; i < 20000; i++) set_int(rig.spin, i);
      _exit(0);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0, 1);
    usleep(50000);
  }
  work(1);
}

/* The parent ends at once. The daemon works when the file `go` appears, and then makes `done`. */
static void daemonise(void) {
  OK(daemon(1, 0));
  work(1);
  while (access("go", F_OK)) usleep(10000);
  work(10);
  close(creat("done", 0600));
}

static void *short_thread(void *kernel) {
  set_int(kernel, 5);
  return NULL;
}

static pthread_barrier_t crowd;

static void *crowded_thread(void *unused) {
  cl_uint count;
  OK(clGetPlatformIDs(0, NULL, &count));
  pthread_barrier_wait(&crowd);
  for (int i = 0; i < 100; i++) OK(clGetPlatformIDs(0, NULL, &count));
  return NULL;
}

static void threads(void) {
  pthread_t ids[400];
  work(1);
  for (int i = 0; i < 3000; i++) {
    OK(pthread_create(ids, NULL, short_thread, rig.bump));
    OK(pthread_join(ids[0], NULL));
  }
  pthread_barrier_init(&crowd, NULL, 400);
  for (int i = 0; i < 400; i++) OK(pthread_create(ids + i, NULL, crowded_thread, NULL));
  for (int i = 0; i < 400; i++) OK(pthread_join(ids[i], NULL));
}

static volatile int called_back;

static void on_complete(cl_event event, cl_int status, void *data) {
  OK(clRetainContext(rig.context));
  called_back++;
}

static void on_built(cl_program program, void *data) {
  OK(clRetainContext(rig.context));
  called_back++;
}

static void at_exit(void) {
  cl_ulong data = 0;
  OK(clEnqueueWriteBuffer(rig.queue, rig.buffer, CL_TRUE, 0, sizeof data, &data, 0, NULL, NULL));
  OK(clReleaseKernel(rig.bump));
}

static void callbacks(void) {
  const char *text = KERNELS;
  cl_event event;
  /* Registered before the first call, so it runs after the handlers of clscope. */
  atexit(at_exit);
  work(1);
  OK(clBuildProgram(MAKE(clCreateProgramWithSource, rig.context, 1, &text, NULL), 0, NULL, NULL, on_built, NULL));
  launch_after(rig.queue, rig.bump, NULL, &event);
  OK(clSetEventCallback(event, CL_COMPLETE, on_complete, NULL));
  OK(clFinish(rig.queue));
  while (called_back < 2) usleep(1000);
}

static void lose_everything(void) {
  work(1);
  for (int descriptor = 3; descriptor < 1024; descriptor++) close(descriptor);
  for (int i = 0; i < 8; i++) EXPECT(open("mine", O_RDWR | O_CREAT, 0600), 3 + i);
  OK(chdir("/"));
  for (int i = 0; i < 1000000; i++) set_int(rig.bump, i);
  work(1);
  EXPECT(lseek(3, 0, SEEK_END), 0);
}

static void *waits_for_ever(void *unused) {
  clFinish(rig.queue);
  return NULL;
}

static void cancelled(void) {
  pthread_t id;
  void *result;
  block_queue();
  OK(pthread_create(&id, NULL, waits_for_ever, NULL));
  usleep(100000);
  OK(pthread_cancel(id));
  OK(pthread_join(id, &result));
  EXPECT(result, PTHREAD_CANCELED);
  _exit(0);
}

/* With a driver that has no threads, the process ends when its last one does. */
static void last_thread_leaves(void) {
  cl_uint count;
  OK(clGetPlatformIDs(0, NULL, &count));
  pthread_exit(NULL);
}

static volatile sig_atomic_t signals;
static void count_signal(int signal) { signals++; }

static void counts_signals(void) {
  signal(SIGTERM, count_signal);
  puts("ready");
  while (!signals) usleep(1000);
  usleep(300000);
  exit(40 + signals);
}

SCENES(SCENE(die), SCENE(brief), SCENE(hang), SCENE(exit_blocked), SCENE(crash_in_driver), SCENE(failed_dependency),
       SCENE(children), SCENE(daemonise), SCENE(threads), SCENE(callbacks), SCENE(lose_everything), SCENE(cancelled),
       SCENE(last_thread_leaves), SCENE(counts_signals))
