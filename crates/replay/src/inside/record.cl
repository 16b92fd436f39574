typedef ulong clscope_word;

/* Stores a warp's span, or a whole group's if `clscope_warps` is 1. `spans.rs` has the layout. */
void clscope_record(__global void *clscope_out, ulong clscope_warp, ulong clscope_warps,
                    ulong clscope_start, ulong clscope_end, ulong clscope_unit) {
  ulong clscope_group = get_group_id(0) + (ulong)get_num_groups(0) *
                        (get_group_id(1) + (ulong)get_num_groups(1) * get_group_id(2));
  ulong clscope_all = clscope_warps * get_num_groups(0) * get_num_groups(1) * get_num_groups(2);
  ulong clscope_id = clscope_group * clscope_warps + clscope_warp;
  ulong clscope_slot = clscope_id, clscope_shift = 0;
  if (clscope_all > CLSCOPE_SLOTS) {
    clscope_shift = 64 - clz(clscope_all / (CLSCOPE_SLOTS / 4));
    ulong clscope_run = clscope_group >> clscope_shift;
    ulong clscope_pick = clscope_run * 0x9e3779b97f4a7c15UL >> (64 - clscope_shift);
    clscope_slot = clscope_group == (clscope_run << clscope_shift) + clscope_pick
                       ? clscope_run * clscope_warps + clscope_warp
                       : CLSCOPE_SLOTS / 2 + clscope_id % (CLSCOPE_SLOTS / 2);
  }
  __global ulong4 *clscope_slots = (__global ulong4 *)clscope_out;
  clscope_slots[1 + clscope_slot] = (ulong4)(clscope_start, clscope_end, clscope_unit, clscope_id);
  if (clscope_id == 0)
    clscope_slots[0] = (ulong4)((ulong)get_local_size(0), (ulong)get_local_size(1),
                                (ulong)get_local_size(2), clscope_shift);
}
