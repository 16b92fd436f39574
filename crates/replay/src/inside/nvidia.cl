/* No barrier is added, and no branch. The lanes of a warp store the same record, which is one
   write; where they have diverged, those that finish last overwrite the rest. */

ulong clscope_begin(void) {
  ulong clscope_now;
  __asm__ __volatile__("mov.u64 %0, %%globaltimer;" : "=l"(clscope_now) : : "memory");
  return clscope_now;
}

void clscope_finish(__global void *clscope_out, ulong clscope_start) {
  ulong clscope_end = clscope_begin();
  uint clscope_unit;
  __asm__ __volatile__("mov.u32 %0, %%smid;" : "=r"(clscope_unit));
  uint clscope_item =
      get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
  uint clscope_items = get_local_size(0) * get_local_size(1) * get_local_size(2);
  clscope_record(clscope_out, clscope_item / 32, (clscope_items + 31) / 32, clscope_start,
                 clscope_end, clscope_unit);
}
