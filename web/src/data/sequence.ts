// Some of the slices of some tracks, in the order of their starts.

import { sum } from "../numbers";
import type { Trace } from "./trace";
import type { Block, Slice, Track } from "./tracks";

export type Step = 1 | -1;

export interface Found {
  slice?: Slice;
  /** How many on the way to it are not in the file. */
  skipped: number;
}

function order(a: Slice, b: Slice): number {
  return (
    a.start - b.start ||
    a.track.process.number - b.track.process.number ||
    a.track.number - b.track.number ||
    a.index - b.index
  );
}

export class Sequence {
  /** Each block that has some, and how many in the whole of it. */
  private readonly blocks = new Map<Block, number>();

  /** It has the slices whose labels `accepts` takes, and that touch the time from `from` to `to`. */
  constructor(
    private readonly trace: Trace,
    tracks: Track[],
    private readonly accepts: (label: number) => boolean,
    private readonly from = -Infinity,
    private readonly to = Infinity,
  ) {
    for (const block of tracks.flatMap((track) => track.within(from, to))) {
      const { totals, count } = block.piece;
      // The critical path and the memory in use have no totals.
      const own = totals.length
        ? sum(totals, ([label, count]) => (accepts(label) ? count : 0))
        : count;
      if (own > 0) this.blocks.set(block, own);
    }
  }

  /** How many there are, and how many of those are not in the file. */
  async count(): Promise<{ all: number; leftOut: number }> {
    let [all, leftOut] = [0, 0];
    for (const [block, whole] of this.blocks) {
      leftOut += block.leftOut ? whole : 0;
      if (block.leftOut || (this.from <= block.start && block.end <= this.to)) all += whole;
      else {
        const { start, end, value } = await this.trace.read(block);
        all += value.filter((label, i) => this.has(label, start[i], end[i])).length;
      }
    }
    return { all, leftOut };
  }

  private has(label: number, start: number, end: number): boolean {
    return this.accepts(label) && start <= this.to && end >= this.from;
  }

  /** The one after `origin`, or with a `step` of -1 before it, going round at the ends. */
  async around(origin: Slice | number, step: Step): Promise<Found> {
    const first = await this.beyond(origin, step);
    if (first.slice) return first;
    const { slice, skipped } = await this.beyond(-step * Infinity, step);
    return { slice, skipped: skipped + first.skipped };
  }

  async beyond(origin: Slice | number, step: Step): Promise<Found> {
    const time = typeof origin === "number" ? origin : origin.start;
    const near = (block: Block) => step * (step > 0 ? block.start : block.end);
    const far = (block: Block) => step * (step > 0 ? block.end : block.start);
    const ahead = [...this.blocks].filter(([block]) => far(block) >= step * time);
    let [best, skipped] = [undefined as Slice | undefined, 0];
    for (const [block, count] of ahead.sort((a, b) => near(a[0]) - near(b[0]))) {
      if (best && near(block) > step * best.start) break;
      if (block.leftOut) {
        skipped += count;
        continue;
      }
      const slices = await this.trace.read(block);
      const { start, end, value } = slices;
      for (let i = step > 0 ? 0 : value.length - 1; i >= 0 && i < value.length; i += step) {
        if (step * start[i] < step * time || !this.has(value[i], start[i], end[i])) continue;
        const slice = slices.at(i);
        if (typeof origin !== "number" && step * order(slice, origin) <= 0) continue;
        if (!best || step * order(slice, best) < 0) best = slice;
        break;
      }
    }
    return { slice: best, skipped };
  }
}
