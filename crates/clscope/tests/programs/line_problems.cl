/* A kernel for each problem that `explain` finds. A comment names the problem on the line that has it.
 * With -DFIXED, none has any. All take the same arguments, in work-groups of 256. */
#ifdef FIXED
#define STRIDE 1
#define ROW 33
#define REAL(x) x##f
#else
#define STRIDE 17
#define ROW 32
#define REAL(x) x
#endif

kernel void gather(global const float *in, global float *out, uint mask) {
  uint i = get_global_id(0);
  float first = in[i];
  float other = in[(i * STRIDE + 4096) & mask]; /* uncoalesced */
  float sum = first + other;
  out[i] = sum;
}

kernel void columns(global const float *in, global float *out, uint mask) {
  local float tile[32 * ROW];
  uint lane = get_local_id(0) % 32, warp = get_local_id(0) / 32;
  for (uint row = warp; row < 32; row += 8) tile[row * ROW + lane] = in[(get_global_id(0) + row * 32) & mask];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0;
  for (uint column = 0; column < 32; column++) sum += tile[lane * ROW + (column + warp) % 32]; /* bank-conflict */
  out[get_global_id(0)] = sum;
}

kernel void few_lanes(global const float *in, global float *out, uint mask) {
  float x = in[get_global_id(0)];
#ifdef FIXED
  if (get_local_id(0) < 32)
#else
  if (get_local_id(0) % 8 == 0)
#endif
    for (uint round = 0; round < (mask & 255); round++) x = x * x * 0.5f + 0.25f; /* divergence */
  out[get_global_id(0)] = x;
}

kernel void literals(global const float *in, global float *out, uint mask) {
  float x = in[get_global_id(0)];
  for (uint round = 0; round < (mask & 63); round++)
    x = x * REAL(0.3) + REAL(0.1) / (x + REAL(1.7)); /* double-precision */
  out[get_global_id(0)] = x;
}

kernel void table(global const float *in, global float *out, uint mask) {
  float x = in[get_global_id(0)], values[64];
#ifdef FIXED
  for (uint k = 0; k < 64; k++) x += x * k;
#else
  for (uint k = 0; k < 64; k++) values[(k * 7 + mask) % 64] = x * k; /* private-array */
  x = values[mask % 61];
#endif
  out[get_global_id(0)] = x;
}

kernel void total(global const float *in, global uint *out, uint mask) {
  uint value = in[get_global_id(0)] * 8;
#ifdef FIXED
  atomic_add(out + get_global_id(0), value);
#else
  atomic_xchg(out + value % 2, 1); /* contended-atomic */
#endif
}

kernel void uneven(global const float *in, global float *out, uint mask) {
  local float shared[256];
  float x = in[get_global_id(0)];
#ifndef FIXED
  if (get_local_id(0) < 32)
#endif
    for (uint round = 0; round < (mask & 63); round++) x = native_sin(x) + 0.5f;
  shared[get_local_id(0)] = x;
  barrier(CLK_LOCAL_MEM_FENCE); /* barrier-wait */
  out[get_global_id(0)] = shared[get_local_id(0) % 32];
}

/* Built with -cl-nv-maxrregcount=24 unless it is fixed. */
kernel void crowded(global const float *in, global float *out, uint mask) {
  float values[40];
#pragma unroll
  for (uint k = 0; k < 40; k++) values[k] = in[(get_global_id(0) + k * 256) & mask];
  for (uint round = 0; round < (mask & 7); round++)
#pragma unroll
    for (uint k = 0; k < 40; k++) values[k] = values[k] * values[(k + 7) % 40] + 0.5f; /* spill */
  float sum = 0;
#pragma unroll
  for (uint k = 0; k < 40; k++) sum += values[k];
  out[get_global_id(0)] = sum;
}
