/* Each kernel has one fault, on the lines that a comment marks with its name. With FIXED it has none.
 * `in` and `out` have `n` floats, `in` is read-only, and `tile` has one float for each of a group's 64
 * work-items. */
#ifdef FIXED
#define EITHER(wrong, right) right
#else
#define EITHER(wrong, right) wrong
#endif

kernel void read_past_end(global float *in, global float *out, local float *tile, int n) {
  int i = get_global_id(0);
  out[i] = in[EITHER(i + 1, min(i + 1, n - 1))]; // read_past_end
}

kernel void write_before_start(global float *in, global float *out, local float *tile, int n) {
  int i = get_global_id(0);
  if (i >= EITHER(0, 1)) out[i - 1] = in[i]; // write_before_start
}

static void store(global float *row, int column, float value) {
  row[column] = value; // in_a_helper
}

kernel void in_a_helper(global float *in, global float *out, local float *tile, int n) {
  int i = get_global_id(0);
  store(out + EITHER(3, 0), i, in[i]);
}

kernel void local_argument(global float *in, global float *out, local float *tile, int n) {
  int l = get_local_id(0) + EITHER(1, 0);
  tile[l] = in[get_global_id(0)]; // local_argument
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = tile[1];
}

kernel void local_array(global float *in, global float *out, local float *tile, int n) {
  local float halo[EITHER(64, 66)];
  halo[get_local_id(0) + 2] = in[get_global_id(0)]; // local_array
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = halo[2];
}

kernel void private_array(global float *in, global float *out, local float *tile, int n) {
  float taps[4] = {1, 2, 3, 4};
  int i = get_global_id(0);
  out[i] = taps[i % EITHER(5, 4)] * in[i]; // private_array
}

kernel void missing_barrier(global float *in, global float *out, local float *tile, int n) {
  int l = get_local_id(0);
  tile[l] = in[get_global_id(0)]; // missing_barrier
  EITHER(, barrier(CLK_LOCAL_MEM_FENCE));
  out[get_global_id(0)] = tile[63 - l]; // missing_barrier
}

kernel void wrong_fence(global float *in, global float *out, local float *tile, int n) {
  int i = get_global_id(0), first = i & ~63;
  out[i] = in[i]; // wrong_fence
  barrier(EITHER(CLK_LOCAL_MEM_FENCE, CLK_GLOBAL_MEM_FENCE));
  tile[i - first] = out[first + 63 - (i - first)]; // wrong_fence
}

kernel void sum_without_atomics(global float *in, global float *out, local float *tile, int n) {
  int i = get_global_id(0);
  out[EITHER(i % 64, i)] += in[i]; // sum_without_atomics
}

kernel void early_return(global float *in, global float *out, local float *tile, int n) {
  int i = get_global_id(0);
  if (EITHER(i >= n - 10, false)) return;
  tile[get_local_id(0)] = in[i];
  barrier(CLK_LOCAL_MEM_FENCE); // early_return
  out[i] = tile[0];
}

kernel void uneven_loop(global float *in, global float *out, local float *tile, int n) {
  for (int k = EITHER(get_local_id(0), 0); k < 100; k += 64) {
    barrier(CLK_LOCAL_MEM_FENCE); // uneven_loop
  }
}

kernel void unset_sum(global float *in, global float *out, local float *tile, int n) {
  float sum EITHER(, = 0);
  for (int k = 0; k < 4; k++) sum += in[k];
  out[get_global_id(0)] = sum; // unset_sum
}

kernel void unset_tile(global float *in, global float *out, local float *tile, int n) {
  int l = get_local_id(0);
  if (l < EITHER(32, 64)) tile[l] = in[l];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (tile[l] > 2) out[get_global_id(0)] = 1; // unset_tile
}

kernel void in_place(global float *in, global float *out, local float *tile, int n) {
  int i = get_global_id(0);
  EITHER(in, out)[i] = 2 * in[i]; // in_place
}

kernel void misaligned(global float *in, global float *out, local float *tile, int n) {
  float4 four = EITHER(*(global float4 *)(in + 1), vload4(0, in + 1)); // misaligned
  out[get_global_id(0)] = dot(four, four);
}

kernel void wild(global float *in, global float *out, local float *tile, int n) {
  out[get_global_id(0) + EITHER((long)n << 32, 0)] = 1; // wild
}

/* Has no fault: a struct may be copied while a member that nothing uses is unset. */
kernel void unused_member(global float *in, global float *out, local float *tile, int n) {
  typedef struct { float value, unused; } Pair;
  local Pair pairs[64];
  Pair pair;
  pair.value = in[get_global_id(0)];
  pairs[get_local_id(0)] = pair;
  out[get_global_id(0)] = pairs[get_local_id(0)].value;
}

inline __attribute__((always_inline)) void copy(global float *restrict to, global float *restrict from) {
  *to = *from; // forced_inline
}

kernel void forced_inline(global float *in, global float *out, local float *tile, int n) {
  copy(out + get_global_id(0) + EITHER(1, 0), in + get_global_id(0));
}
