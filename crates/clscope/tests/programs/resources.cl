/* Kernels that each run out of something else. They use no built-in function where a bare clang
 * compiles them, as it has no library for a GPU. */
#if defined __AMDGCN__
#define ITEM __builtin_amdgcn_workitem_id_x()
#define MEET __builtin_amdgcn_s_barrier()
#elif defined BARE_PTX
#define ITEM __nvvm_read_ptx_sreg_tid_x()
#define MEET __syncthreads()
#else
#define ITEM get_local_id(0)
#define MEET barrier(CLK_LOCAL_MEM_FENCE)
#endif

#ifdef CENSUS
/* On NVIDIA: leaves in census[0] the most groups that were ever on one multiprocessor at once. */
#define TAKE_CENSUS                                                   \
  if (ITEM == 0) {                                                    \
    uint unit;                                                        \
    ulong began, now;                                                 \
    __asm__ volatile("mov.u32 %0, %%smid;" : "=r"(unit));             \
    atomic_max(census, atomic_inc(census + 1 + unit) + 1);            \
    __asm__ volatile("mov.u64 %0, %%globaltimer;" : "=l"(began));     \
    do __asm__ volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));    \
    while (now - began < 200000);                                     \
    atomic_dec(census + 1 + unit);                                    \
  }                                                                   \
  MEET
#else
#define TAKE_CENSUS
#endif

kernel void light(global int *census, global float *data) {
  TAKE_CENSUS;
  data[ITEM] += 1;
}

kernel void tiled(global int *census, global float *data) {
  local float tile[4096];
  TAKE_CENSUS;
  tile[ITEM] = data[ITEM];
  MEET;
  data[ITEM] = tile[(int)data[0] & 4095];
}

kernel void lent(global int *census, global float *data, local float *scratch) {
  TAKE_CENSUS;
  scratch[0] = data[ITEM];
  MEET;
  data[ITEM] = scratch[0];
}

#ifdef GPU
/* Keeps `count` values alive around a loop. */
#define CROWDED(name, count)                                                                  \
  kernel void name(global int *census, global float *data) {                                  \
    float x[count];                                                                           \
    TAKE_CENSUS;                                                                              \
    _Pragma("unroll") for (int i = 0; i < count; i++) x[i] = data[ITEM + 3 * i];              \
    for (int round = 0; round < (int)data[0] % 2; round++) {                                  \
      _Pragma("unroll") for (int i = 0; i < count; i++) x[i] = x[i] * x[(i + 7) % count] + 1; \
    }                                                                                         \
    _Pragma("unroll") for (int i = 0; i < count; i++) data[ITEM + 3 * i] = x[i];              \
  }
CROWDED(heavy, 140)
CROWDED(spilling, 300)
#endif
