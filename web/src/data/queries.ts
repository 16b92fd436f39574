// Questions about many slices. A block's totals answer for it wherever they can.

import type { Trace } from "./trace";
import type { Block, Slice, Track } from "./tracks";

export interface Statistic {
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
  const rows = new Map<number, Statistic>();
  let estimated = false;
  const add = (block: Block, [label, count, total, shortest, longest]: number[]) => {
    const row = rows.get(label);
    if (!row)
      return rows.set(label, { label, kind: block.track.kind, count, total, shortest, longest });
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

/** Slices in the order of their starts, and then of their places. */
function order(a: Slice, b: Slice): number {
  return (
    a.start - b.start ||
    a.track.process.number - b.track.process.number ||
    a.track.number - b.track.number ||
    a.index - b.index
  );
}

export class Search {
  /** By label. */
  readonly matches: boolean[];
  readonly count: number = 0;
  private readonly blocks: Block[] = [];

  /** Finds part of a name, or with quotes a whole one, or with `kind:` a kind of slice. */
  constructor(
    private readonly trace: Trace,
    query: string,
  ) {
    const wanted = query.trim().toLowerCase();
    this.matches = trace.labels.map(({ text, kind }) => {
      const name = text.toLowerCase();
      return name.includes(wanted) || wanted === `"${name}"` || wanted === `kind:${kind}`;
    });
    for (const block of trace.tracks().flatMap((track) => track.blocks)) {
      const found = block.piece.totals.filter(([label]) => this.matches[label]);
      for (const [, count] of found) this.count += count;
      if (found.length > 0 && !block.leftOut) this.blocks.push(block);
    }
  }

  /** The match after `origin`, or with a `step` of -1 before it, going round at the ends. */
  async next(origin: Slice | number, step: 1 | -1): Promise<Slice | undefined> {
    return (await this.beyond(origin, step)) ?? this.beyond(-step * Infinity, step);
  }

  private async beyond(origin: Slice | number, step: 1 | -1): Promise<Slice | undefined> {
    const time = typeof origin === "number" ? origin : origin.start;
    const near = (block: Block) => step * (step > 0 ? block.start : block.end);
    const far = (block: Block) => step * (step > 0 ? block.end : block.start);
    const ahead = this.blocks.filter((block) => far(block) >= step * time);
    let best: Slice | undefined;
    for (const block of ahead.sort((a, b) => near(a) - near(b))) {
      if (best && near(block) > step * best.start) break;
      const slices = await this.trace.read(block);
      const { start, value } = slices;
      for (let i = step > 0 ? 0 : value.length - 1; i >= 0 && i < value.length; i += step) {
        if (!this.matches[value[i]] || step * start[i] < step * time) continue;
        const slice = slices.at(i);
        if (typeof origin !== "number" && step * order(slice, origin) <= 0) continue;
        if (!best || step * order(slice, best) < 0) best = slice;
        break;
      }
    }
    return best;
  }
}

/** The slice of a block that is nearest to `time`, if it is within `slack` of it. */
export function sliceNear(block: Block, time: number, slack: number): Slice | undefined {
  const { slices } = block;
  if (!slices) return undefined;
  let [nearest, least] = [-1, slack];
  for (let [i, last] = slices.within(time - slack, time + slack); i < last; i++) {
    const distance = Math.max(slices.start[i] - time, time - slices.end[i], 0);
    if (distance <= least) [nearest, least] = [i, distance];
  }
  return nearest < 0 ? undefined : slices.at(nearest);
}
