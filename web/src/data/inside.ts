// The pieces `inside` and `inside/N`: what `clscope replay --inside` kept.

interface Subject {
  kernel: string;
  launch: number;
  pid: number;
  device: string;
  edited: boolean;
}

export interface Entry extends Subject {
  span_ns: number;
  tail_share: number;
  imbalance: number | null;
}

export type List = (Entry | { problem: string })[];

interface Durations {
  min_ns: number;
  median_ns: number;
  p95_ns: number;
  max_ns: number;
}

export interface Listed {
  id: number[];
  unit: number;
  start_ns: number;
  ns: number;
}

export interface Unit {
  number: number;
  groups: number | null;
  busy_ns: number | null;
  end_ns: number;
}

export interface Figures {
  local: number[];
  grid: number[];
  groups: number;
  compute_units: number;
  span_ns: number;
  clock_step_ns: number;
  tail_ns: number;
  tail_share: number;
  imbalance: number | null;
  idle_share: number | null;
  group_time: Durations;
  warps: (Durations & { per_group: number; idle_share: number }) | null;
  slowest: Listed[];
  last: Listed[];
  units: Unit[];
}

export type Warp = [number: number, delay: number, ns: number];
export type Group = [number: number, unit: number, start: number, ns: number, warps: Warp[]];

export interface Inside extends Subject {
  matches: boolean | null;
  plain_ns: number;
  instrumented_ns: number;
  time_change_percent: number;
  headline: string;
  advice: string[];
  notes: string[];
  figures: Figures;
  picture: { groups: Group[]; busy: [unit: number, times: number[][]][]; running: number[] };
}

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
