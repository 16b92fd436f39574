/* Calls from known lines. A test finds a line by the word in the comment that ends it. */
#include "fixture.h"
#include <dlfcn.h>
#include <link.h>
#include <ucontext.h>

#define APART __attribute__((noinline))

static Rig rig;
static size_t items = ITEMS;

#define LAUNCH(kernel) OK(clEnqueueNDRangeKernel(rig.queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL))

static inline __attribute__((always_inline)) void inlined(void) {
  LAUNCH(rig.spin); // inlined
}

APART static void heavy(void) {
  inlined(); // heavy
}

APART static void light(void) {
  LAUNCH(rig.bump); // light
}

/* Keeps the call before it from becoming a jump. */
static inline void stay(void) { __asm__ volatile("" ::: "memory"); }

APART static void kinds(void) {
  const char *text = KERNELS;
  rig = rig_with(0);
  cl_program program = MAKE(clCreateProgramWithSource, rig.context, 1, &text, NULL);
  OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL)); // build
  MAKE(clCreateBuffer, rig.context, 0, 12345, NULL); // allocate
  for (volatile int i = 0; i < 3; i++) heavy(); // first
  heavy(); // second
  light();
  EXPECT(clSetKernelArg(rig.bump, 7, sizeof items, &items), CL_INVALID_ARG_INDEX); // error
  set_int(rig.bump, 1);
  OK(clFinish(rig.queue)); // wait
}

APART static void descend(int depth, int times) {
  if (depth) descend(depth - 1, times);
  else while (times--) light();
  stay();
}

/* Arguments: the depth, and how many launches. */
static void deep(void) {
  rig = rig_with(0);
  descend(atoi(arguments[0]), atoi(arguments[1]));
  OK(clFinish(rig.queue));
}

/* A stack that is both realigned and of a variable size has the most involved unwind rules. */
APART static void realigned(int len) {
  volatile char aligned[64] __attribute__((aligned(64))), sized[len];
  aligned[0] = sized[0] = 1;
  light();
  (void)aligned[0], (void)sized[0];
}

static void on_signal(int number) {
  (void)number;
  light();
  stay();
}

static void in_coroutine(void) {
  light();
  stay();
}

static void *in_thread(void *nothing) {
  light();
  stay();
  return nothing;
}

static void unusual(void) {
  static char memory[1 << 18];
  static ucontext_t outer, inner;
  pthread_t thread;
  rig = rig_with(0);
  realigned(items);
  signal(SIGUSR1, on_signal);
  raise(SIGUSR1);
  getcontext(&inner);
  inner.uc_stack = (stack_t){.ss_sp = memory, .ss_size = sizeof memory};
  inner.uc_link = &outer;
  makecontext(&inner, in_coroutine, 0);
  swapcontext(&outer, &inner);
  for (int i = 0; i < 2; i++) {
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
  }
  OK(clFinish(rig.queue));
}

/* Arguments: libraries, each of which is loaded where the last one was. */
static void plugins(void) {
  rig = rig_with(0);
  for (char **path = arguments; *path; path++) {
    void *plugin = dlopen(*path, RTLD_NOW);
    EXPECT(chdir("/"), 0);
    OK(((cl_int(*)(cl_command_queue))dlsym(plugin, "plugin"))(rig.queue));
    dlclose(plugin);
  }
}

/* Loads Python when the recording is under way. Arguments: its library, and code to run. */
static void embedder(void) {
  rig = rig_with(0);
  void *python = dlopen(arguments[0], RTLD_NOW | RTLD_GLOBAL);
  ((void (*)(void))dlsym(python, "Py_Initialize"))();
  OK(((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(arguments[1])); // embed
}

static void forked(void) {
  rig = rig_with(0);
  for (volatile int child = 0; child < 2; child++) {
    MAKE(clCreateUserEvent, rig.context); // forked
    if (!child && fork()) {
      wait(NULL);
      return;
    }
  }
  _exit(0);
}

static int first_only(struct dl_phdr_info *module, size_t size, void *nothing) {
  (void)module, (void)size, (void)nothing;
  return 1;
}

static void *keep_waiting(void *going) {
  while (*(volatile int *)going) OK(clFinish(rig.queue));
  return NULL;
}

/* Each child needs the dynamic linker's lock, while another thread keeps taking stacks. */
static void forks_while_busy(void) {
  int going = 1, status;
  pthread_t thread;
  rig = rig_with(0);
  pthread_create(&thread, NULL, keep_waiting, &going);
  for (int i = 0; i < 150; i++) {
    if (!fork()) {
      alarm(30);
      _exit(!dl_iterate_phdr(first_only, NULL));
    }
    wait(&status);
    EXPECT(status, 0);
  }
  *(volatile int *)&going = 0;
  pthread_join(thread, NULL);
}

static void hang(void) {
  rig = rig_with(0);
  cl_event never = MAKE(clCreateUserEvent, rig.context);
  OK(clWaitForEvents(1, &never)); // hang
}

SCENES(SCENE(kinds), SCENE(deep), SCENE(unusual), SCENE(plugins), SCENE(forked),
       SCENE(forks_while_busy), SCENE(embedder), SCENE(hang))
