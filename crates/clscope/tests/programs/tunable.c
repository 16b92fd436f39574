/* Kernels with a planted fault of tuning. Each scene prints a sum of its output. */
#include "fixture.h"

static const char SOURCE[] =
    "kernel void shade(global const float *in, global float *out) {\n"
    "  int i = get_global_id(0);\n"
    "  out[i] = in[i] * 0.5f + 3;\n"
    "}\n"
    /* Every STRIDE but 0 ends, and only an odd one is right. SKIPS is work that changes nothing. */
    "kernel void stir(global const float *in, global float *out) {\n"
    "  int i = get_global_id(0);\n"
    "  volatile uint at = 0;\n"
    "  for (volatile int n = 0; n < SKIPS; n++) {}\n"
    "  while (at < 8) at += STRIDE;\n"
    "  out[i] = in[i] + STRIDE % 2;\n"
    "}\n"
    /* A group of more than TILE runs off the end of the tile. */
    "#ifndef TILE\n"
    "#define TILE 2\n"
    "#endif\n"
    "kernel void staged(global const float *in, global float *out) {\n"
    "  local float4 tile[TILE];\n"
    "  tile[get_local_id(0)] = in[get_global_id(0)];\n"
    "  barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  out[get_global_id(0)] = tile[get_local_id(0)].x + 1;\n"
    "}\n"
    "kernel void ranked(global const float *in, global float *out) { out[get_global_id(0)] = get_local_id(0); }\n";

/* The arguments are the kernel, the items, the group's size and the number of launches. */
static void run(void) {
  size_t items = atol(arguments[1]), group = atol(arguments[2]), bytes = items * sizeof(float);
  Rig rig = rig_with(0);
  float *host = malloc(bytes);
  for (size_t i = 0; i < items; i++) host[i] = i % 1000;
  cl_mem in = MAKE(clCreateBuffer, rig.context, CL_MEM_COPY_HOST_PTR, bytes, host);
  cl_mem out = MAKE(clCreateBuffer, rig.context, CL_MEM_COPY_HOST_PTR, bytes, host);
  cl_kernel kernel = MAKE(clCreateKernel, build(rig.context, SOURCE, "-D SKIPS=20000 -DSTRIDE=1"), arguments[0]);
  OK(clSetKernelArg(kernel, 0, sizeof in, &in));
  OK(clSetKernelArg(kernel, 1, sizeof out, &out));
  for (int left = atoi(arguments[3]); left--;)
    OK(clEnqueueNDRangeKernel(rig.queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
  OK(clEnqueueReadBuffer(rig.queue, out, CL_TRUE, 0, bytes, host, 0, NULL, NULL));
  double sum = 0;
  for (size_t i = 0; i < items; i++) sum += host[i];
  printf("sum %.0f\n", sum);
}

SCENES(SCENE(run))
