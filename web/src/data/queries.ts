// Questions about many slices. A block's totals answer for it wherever they can.

import { queryOf } from "./search";
import type { Trace } from "./trace";
import type { Block, Slice, Track } from "./tracks";

export interface Statistic {
  /** Finds the slices that it counts. */
  query: string;
  /** One of their labels. */
  label: number;
  kind: Track["kind"];
  count: number;
  /** Only the part inside the range. */
  total: number;
  shortest: number;
  longest: number;
}

/** `estimated` where the range cuts a block that was left out of the file. */
export async function statistics(trace: Trace, from: number, to: number) {
  const rows = new Map<string, Statistic>();
  const queries: string[] = [];
  let estimated = false;
  const add = (block: Block, [label, count, total, shortest, longest]: number[]) => {
    const query = (queries[label] ??= queryOf(trace.labels[label]));
    const row = rows.get(query);
    if (!row)
      return rows.set(query, {
        query,
        label,
        kind: block.track.kind,
        count,
        total,
        shortest,
        longest,
      });
    row.count += count;
    row.total += total;
    row.shortest = Math.min(row.shortest, shortest);
    row.longest = Math.max(row.longest, longest);
  };
  const tally = async (block: Block) => {
    const isInside = from <= block.start && block.end <= to;
    if (isInside || block.leftOut) {
      const inside = Math.max(0, Math.min(to, block.end) - Math.max(from, block.start));
      const part = isInside ? 1 : inside / (block.end - block.start);
      estimated ||= !isInside;
      for (const [label, count, total, ...extremes] of block.piece.totals) {
        add(block, [label, count * part, total * part, ...extremes]);
      }
      return;
    }
    const slices = await trace.read(block);
    const { start, end, value } = slices;
    for (let [i, last] = slices.within(from, to); i < last; i++) {
      const [inside, ns] = [Math.min(to, end[i]) - Math.max(from, start[i]), end[i] - start[i]];
      if (inside >= 0) add(block, [value[i], 1, inside, ns, ns]);
    }
  };
  for (const process of trace.processes) {
    const tracks = process.tracks.filter((track) => track.holdsEvents);
    await Promise.all(tracks.flatMap((track) => track.within(from, to)).map(tally));
  }
  return { rows: [...rows.values()].filter((row) => row.count >= 0.5), estimated };
}

/** The slice of a block that is nearest to `time`, if it is within `slack` of it. */
export function sliceNear(
  block: Block,
  time: number,
  slack: number,
  only?: (label: number) => boolean,
): Slice | undefined {
  const { slices } = block;
  if (!slices) return undefined;
  let [nearest, least] = [-1, slack];
  for (let [i, last] = slices.within(time - slack, time + slack); i < last; i++) {
    const distance = Math.max(slices.start[i] - time, time - slices.end[i], 0);
    if (distance <= least && only?.(slices.value[i]) !== false) [nearest, least] = [i, distance];
  }
  return nearest < 0 ? undefined : slices.at(nearest);
}
