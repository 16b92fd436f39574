// The pieces `inside` and `inside/N`: what `clscope replay --inside` kept.

import type { Figures, InsideEntry, Picture } from "./generated";

export type { Figures, InsidePiece as Inside, Listed, Unit } from "./generated";

export type List = InsideEntry[];
export type Entry = Exclude<InsideEntry, { problem: string }>;
export type Group = Picture["groups"][number];

/** What `get_group_id` gives the group with this number. */
export function idOf(number: number, { grid }: Figures): number[] {
  return grid.map((side, axis) => {
    const before = grid.slice(0, axis).reduce((product, side) => product * side, 1);
    return Math.floor(number / before) % side;
  });
}

export const idText = (id: number[]) => (id.length > 1 ? `(${id.join(", ")})` : `${id[0]}`);

export const overMedian = (ns: number, { group_time, clock_step_ns }: Figures) =>
  ns / Math.max(group_time.median_ns, clock_step_ns, 1);
