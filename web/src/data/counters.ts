// Hardware counters: the pieces that hold them, and each counter's samples as a track.

import { firstFrom, most } from "../numbers";
import { bandwidth, bytes, duration, metric, percent } from "../units";
import type { Counter, CountersPiece, CounterUnit } from "./generated";
import type { SampleColumns as Columns, SeriesPiece } from "./generated";
import { isLeftOut } from "./pieces";
import type { Trace } from "./trace";

export type { Bound, CountersPiece, DeviceCounters, Figure, KernelCounters } from "./generated";

const SHOW: Record<
  CounterUnit,
  [amount: (value: number) => string, rate: (value: number) => string]
> = {
  bytes: [bytes, bandwidth],
  share: [percent, percent],
  nanoseconds: [duration, (ns) => `${(ns / 1e9).toFixed(2)} cores`],
  hertz: [(value) => metric(value, "Hz"), metric],
  watts: [(value) => metric(value, "W"), metric],
  joules: [(value) => metric(value, "J"), (value) => metric(value, "W")],
  count: [metric, (value) => metric(value, "/s")],
};

export const amount = ({ unit }: Counter, value: number) => SHOW[unit][0](value);
export const rate = ({ unit }: Counter, value: number) => SHOW[unit][1](value);

class Samples {
  readonly start: number[] = [];
  readonly end: number[] = [];
  readonly values: Columns["values"];

  constructor({ start_ns, gap, ns, values }: Columns, origin: number) {
    let now = start_ns - origin;
    for (const [i, length] of ns.entries()) {
      this.start.push((now += gap[i]));
      this.end.push((now += length));
    }
    this.values = values;
  }

  /** The positions of the first sample that reaches `from`, and of the first that follows `to`. */
  within(from: number, to: number): [number, number] {
    return [firstFrom(this.end, from), firstFrom(this.start, to)];
  }
}

/** With more blocks in view than this, their outlines are drawn. */
const MOST_BLOCKS = 24;

/** The first serves to line the clocks up. The second is power again, but in uneven steps. */
const UNDRAWN = ["busy", "energy"];

/** One source's samples. */
export class Series {
  private readonly outlines: Samples[];
  private readonly details = new Map<number, Samples | undefined>();
  reading = 0;

  constructor(
    private readonly trace: Trace,
    private readonly number: number,
    readonly piece: SeriesPiece,
    private readonly origin: number,
  ) {
    this.outlines = piece.blocks.map((block) => new Samples(block, origin));
  }

  /** The blocks in view, in as much detail as has been read; the rest is asked for. */
  within(from: number, to: number): Samples[] {
    const inView = [...this.outlines.entries()].filter(
      ([, { start, end }]) => start[0] <= to && from <= end[end.length - 1],
    );
    const wantsDetail = !this.piece.is_whole && inView.length <= MOST_BLOCKS;
    return inView.map(([block, outline]) => (wantsDetail && this.detail(block)) || outline);
  }

  private detail(block: number): Samples | undefined {
    const name = `counters/${this.number}/${block}`;
    if (!this.details.has(block) && !isLeftOut(name)) {
      this.details.set(block, undefined);
      this.reading++;
      this.trace
        .piece<Columns>(name)
        .then((columns) => this.details.set(block, new Samples(columns, this.origin)))
        .finally(() => this.reading--)
        .then(() => this.trace.onChange(), this.trace.onChange);
    }
    return this.details.get(block);
  }

  /** The counters that were ever above zero. */
  tracks(): CounterTrack[] {
    const tracks = this.piece.counters.map((counter, position) => {
      const highest = most(this.outlines, ({ values }) => most(values[position], Number));
      return { series: this, counter, position, highest };
    });
    return tracks.filter(({ counter, highest }) => highest > 0 && !UNDRAWN.includes(counter.name));
  }
}

export interface CounterTrack {
  series: Series;
  counter: Counter;
  position: number;
  /** In the outline; a single sample may be higher. */
  highest: number;
}

/** A sample's value, as its track draws it. */
export const reading = (counter: Counter, value: number) =>
  (counter.kind === "total" ? rate : amount)(counter, value);

/** Each series, with the number of the process whose rows it goes under. */
export async function readSeries(trace: Trace): Promise<[number, Series][]> {
  if (!(await trace.piece<string[]>("extras")).includes("counters")) return [];
  const { series } = await trace.piece<CountersPiece>("counters");
  return series.flatMap((piece, number): [number, Series][] => {
    const process = trace.processes.find(
      ({ piece: { host, rank, devices } }) =>
        host === piece.host &&
        (piece.rank === null || rank === piece.rank) &&
        devices.some((device) => device.name === piece.device),
    );
    if (!process) return [];
    return [[process.number, new Series(trace, number, piece, process.piece.origin_ns)]];
  });
}
