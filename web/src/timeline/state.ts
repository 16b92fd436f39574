// The timeline's state, as the address holds it.

import { address } from "../address";
import type { Trace } from "../data/trace";
import type { Slice } from "../data/tracks";
import type { Grouping } from "./rows";
import type { Range } from "./viewport";

export interface State {
  view: Range;
  range?: Range;
  /** The numbers of its process and track, and its index. */
  slice?: number[];
  query: string;
  /** The id of the marked row. */
  row: string;
  grouping: Grouping;
}

const joined = (numbers: number[] = []) => numbers.map(Math.round).join("-");

function numbers(key: string, count: number): number[] | undefined {
  const parts = address.get(key).split("-");
  return parts.length === count && parts.every((it) => /^\d+$/.test(it))
    ? parts.map(Number)
    : undefined;
}

export function save({ view, range, slice, query, row, grouping }: State) {
  const by = grouping === "kernel" ? grouping : "";
  address.set({
    view: joined(view),
    range: joined(range),
    slice: joined(slice),
    q: query,
    row,
    by,
  });
}

/** Undefined if the address holds no state, as after a click on the tab. */
export function load(trace: Trace): State | undefined {
  const [view, query] = [numbers("view", 2) as Range | undefined, address.get("q")];
  if (!view && !query) return undefined;
  return {
    view: view ?? [0, trace.end],
    range: numbers("range", 2) as Range | undefined,
    slice: numbers("slice", 3),
    query,
    row: address.get("row"),
    grouping: address.get("by") === "kernel" ? "kernel" : "queue",
  };
}

export const numbersOf = ({ track, index }: Slice) => [track.process.number, track.number, index];

/** Undefined if this trace has no such slice. */
export async function sliceAt(trace: Trace, [process, number, index]: number[]) {
  const tracks = trace.processes.at(process)?.tracks ?? [];
  // The critical path's track comes with the findings.
  if (number >= tracks.length) await trace.findings();
  const track = tracks.at(number);
  return track && index < track.count ? trace.slice({ track, index }) : undefined;
}
