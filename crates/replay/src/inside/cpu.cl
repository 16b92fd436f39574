/* One thread runs a group, as a loop over its work-items. The barriers give the kernel a loop of
   its own, which can still be vectorised. */

int clscope_leads(void) { return (get_local_id(0) | get_local_id(1) | get_local_id(2)) == 0; }

ulong clscope_begin(void) {
  ulong clscope_now = 0;
  if (clscope_leads()) clscope_now = __builtin_readcyclecounter();
  barrier(CLK_GLOBAL_MEM_FENCE);
  return clscope_now;
}

void clscope_finish(__global void *clscope_out, ulong clscope_start) {
  barrier(CLK_GLOBAL_MEM_FENCE);
  /* A compute unit is a thread of the driver, and is known by its stack. */
  uchar clscope_here;
  if (clscope_leads())
    clscope_record(clscope_out, 0, 1, clscope_start, __builtin_readcyclecounter(),
                   (ulong)&clscope_here);
}
