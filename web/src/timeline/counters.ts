// A counter's row: in each column of pixels, the mean of the samples there.

import { type CounterTrack, reading } from "../data/counters";
import { duration } from "../units";
import type { Painter, Span } from "./painter";

const INSET = 4;

export function drawCounter(
  painter: Painter,
  { from, to, width }: Span,
  track: CounterTrack,
  top: number,
  height: number,
) {
  const [columns, scale] = [Math.ceil(width) + 1, width / (to - from)];
  const [sums, covered] = [new Float64Array(columns), new Float64Array(columns)];
  for (const samples of track.series.within(from, to)) {
    const values = samples.values[track.position];
    for (let [i, last] = samples.within(from, to); i < last; i++) {
      const left = Math.max(0, (samples.start[i] - from) * scale);
      const right = Math.min(columns, (samples.end[i] - from) * scale);
      const value = values[i];
      for (let x = Math.floor(left); value !== null && x < right; x++) {
        const part = Math.min(right, x + 1) - Math.max(left, x);
        sums[x] += part * value;
        covered[x] += part;
      }
    }
  }
  const means = sums.map((sum, x) => (covered[x] ? sum / covered[x] : 0));
  // A sample that is higher than any in the outline raises the row's top while it is in view.
  const peak = Math.max(scaleOf(track), ...means);
  painter.levels(means, top + INSET, height - INSET - 1, peak);
}

const scaleOf = ({ counter, highest }: CounterTrack) => (counter.unit === "share" ? 1 : highest);

export const scaleNote = (track: CounterTrack) =>
  track.counter.unit === "share" ? "0 to 100%" : `up to ${reading(track.counter, track.highest)}`;

/** What a tooltip says of the sample at `time`. */
export function sampleAt(track: CounterTrack, { from, to }: Span, time: number) {
  for (const samples of track.series.within(from, to)) {
    const [first, last] = samples.within(time, time);
    const value = samples.values[track.position][first];
    if (first >= last || value === null) continue;
    const title = `${track.counter.title}: ${reading(track.counter, value)}`;
    return [title, `over ${duration(samples.end[first] - samples.start[first])}`] as const;
  }
}
