// What is under the pointer, and its tooltip.

import { troubleWords } from "../data/labels";
import { sliceNear } from "../data/queries";
import type { Trace } from "../data/trace";
import type { Slice } from "../data/tracks";
import { bytes, counted, duration } from "../units";
import { tooltip } from "../widgets/tooltip";
import { sampleAt } from "./counters";
import type { Rows } from "./rows";
import type { Viewport } from "./viewport";

/** How near a slice the pointer has to be, in pixels. */
const SLACK = 4;

/** `x` and `y` count from the top left of all rows. */
export function under(viewport: Viewport, rows: Rows, x: number, y: number) {
  const [time, slack] = [viewport.time(x), SLACK / viewport.scale];
  const row = rows.within(y, y).at(0)?.row;
  const blocks = rows.at(y).flatMap(({ track }) => track.within(time - slack, time + slack));
  const distance = ({ start, end }: { start: number; end: number }) =>
    Math.max(start - time, time - end, 0);
  blocks.sort((a, b) => distance(a) - distance(b));
  const nearest = () =>
    blocks
      .flatMap((block) => sliceNear(block, time, slack, row?.only) ?? [])
      .sort((a, b) => distance(a) - distance(b))
      .at(0);
  const sample = row?.counter && sampleAt(row.counter, viewport, time);
  return { block: blocks.at(0), nearest, sample };
}

/** Shows or hides the tooltip, and gives the slice that it is about. */
export function describe(
  { labels }: Trace,
  event: MouseEvent,
  { block, nearest, sample }: ReturnType<typeof under>,
): Slice | undefined {
  const slice = nearest();
  if (slice?.track.kind === "memory") {
    tooltip.show(event, `${bytes(slice.value)} in use`, duration(slice.end - slice.start));
  } else if (slice) {
    const label = labels[slice.value];
    tooltip.show(event, label.text, troubleWords(label) || duration(slice.end - slice.start));
  } else if (block?.track.holdsEvents && !block.slices) {
    const title = `${counted(block.piece.count, "event")} in ${duration(block.end - block.start)}`;
    tooltip.show(
      event,
      title,
      block.leftOut ? "This file has only their outline" : "Zoom in, or click",
    );
  } else if (sample) tooltip.show(event, ...sample);
  else tooltip.hide();
  return slice;
}
