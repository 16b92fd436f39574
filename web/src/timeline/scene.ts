// Draws the rows, and over them the arrows and what is selected.

import { Relation, type Slice } from "../data/tracks";
import type { Label } from "../data/labels";
import type { Search } from "../data/search";
import { ink } from "../theme";
import { drawCounter } from "./counters";
import { Painter } from "./painter";
import type { Subtrack, Placed, Rows } from "./rows";
import { ticks } from "./ruler";
import type { Range, Viewport } from "./viewport";

/** With more commands in view than this, only the selected one has arrows. */
const MOST_ARROWS = 60;

export interface Scene {
  viewport: Viewport;
  rows: Rows;
  labels: Label[];
  scroll: number;
  height: number;
  selected?: Slice;
  hovered?: Slice;
  range?: Range;
  search?: Search;
  allArrows: boolean;
}

type Context = CanvasRenderingContext2D;

/** Returns the painter, which knows what the picture lacks, and how many arrows were drawn. */
export function drawScene(context: Context, scene: Scene) {
  const { viewport, rows, scroll, height, selected, hovered, range } = scene;
  const visible = rows.within(scroll, scroll + height);
  context.fillStyle = ink.grid;
  for (const time of ticks(viewport).times)
    context.fillRect(Math.round(viewport.x(time)), 0, 1, height);
  context.translate(0, -scroll);
  const painter = new Painter(context, viewport, scene.labels);
  painter.matches = scene.search?.matches;
  for (const { row, top, height, subtracks } of visible) {
    context.fillStyle = ink.band;
    if (row.children) context.fillRect(0, top, viewport.width, height);
    context.fillStyle = ink.line;
    context.fillRect(0, top + height - 1, viewport.width, 1);
    context.fillStyle = ink.muted;
    if (row.about && !row.folded) context.fillText(row.about, 10, top + height / 2);
    for (const subtrack of subtracks)
      painter.paint([subtrack.track], subtrack.top, subtrack.height, row);
    if (row.counter) drawCounter(painter, viewport, row.counter, top, height);
  }
  let arrows = 0;
  context.globalAlpha = selected ? 0.3 : 0.5;
  for (const slice of scene.allArrows ? commandsInView(viewport, visible) : []) {
    arrows += drawLinks(context, scene, slice, [Relation.EnqueuedBy, Relation.WaitsFor], 1);
  }
  context.globalAlpha = 1;
  if (hovered) outline(context, scene, hovered, 1);
  if (selected) {
    outline(context, scene, selected, 2);
    const all = [Relation.EnqueuedBy, Relation.Enqueues, Relation.WaitsFor, Relation.AwaitedBy];
    arrows += drawLinks(context, scene, selected, all, 1.6);
  }
  context.translate(0, scroll);
  if (scene.search?.during) veil(context, viewport, scene.search.during, height);
  if (range) shade(context, viewport, range, height);
  return { painter, arrows };
}

function commandsInView({ from, to }: Viewport, visible: Placed[]): Slice[] {
  const found: Slice[] = [];
  const subtracks = visible.flatMap(({ row, subtracks }) => (row.folded ? [] : subtracks));
  const tracks = new Set(subtracks.map(({ track }) => track));
  for (const track of [...tracks].filter(({ kind }) => kind === "commands")) {
    for (const { slices } of track.within(from, to)) {
      if (!slices) return [];
      const [first, last] = slices.within(from, to);
      if (found.length + last - first > MOST_ARROWS) return [];
      for (let i = first; i < last; i++) found.push(slices.at(i));
    }
  }
  return found;
}

function outline(context: Context, { viewport, rows }: Scene, slice: Slice, lineWidth: number) {
  const subtrack = rows.of(slice);
  if (!subtrack) return;
  const left = Math.max(-8, viewport.x(slice.start));
  const right = Math.min(viewport.width + 8, viewport.x(slice.end));
  if (right < left) return;
  Object.assign(context, { strokeStyle: ink.text, lineWidth });
  context.beginPath();
  context.roundRect(
    left - 0.5,
    subtrack.top + 0.5,
    Math.max(2, right - left + 0.5),
    subtrack.height - 1,
    3,
  );
  context.stroke();
}

function drawLinks(
  context: Context,
  scene: Scene,
  slice: Slice,
  wanted: Relation[],
  width: number,
) {
  const { viewport, rows } = scene;
  const own = rows.of(slice);
  let drawn = 0;
  for (const link of slice.links) {
    const [{ relation, time }, other] = [link, rows.of(link)];
    if (!own || !other || own.row.folded || !wanted.includes(relation)) continue;
    const isWait = relation === Relation.WaitsFor || relation === Relation.AwaitedBy;
    const here: End = [viewport.x(relation === Relation.AwaitedBy ? slice.end : slice.start), own];
    const there: End = [viewport.x(time), other];
    const arrives = relation === Relation.EnqueuedBy || relation === Relation.WaitsFor;
    context.strokeStyle = context.fillStyle = isWait ? ink.accent : ink.text;
    context.lineWidth = width;
    arrow(context, arrives ? there : here, arrives ? here : there, isWait);
    drawn++;
  }
  return drawn;
}

type End = [x: number, subtrack: Subtrack];

/** A wait runs from a slice's end to another's start; a call's arrow comes down from above. */
function arrow(context: Context, [fromX, from]: End, [toX, to]: End, isWait: boolean) {
  const [x0, x1] = [fromX, toX].map((x) => Math.max(-1e4, Math.min(1e4, x)));
  const [y0, y1] = isWait
    ? [from.top + from.height / 2, to.top + to.height / 2]
    : [from.top + from.height - 1, to.top + 1];
  context.beginPath();
  context.moveTo(x0, y0);
  if (isWait) context.bezierCurveTo(x0 + 28, y0, x1 - 32, y1, x1 - 5, y1);
  else context.bezierCurveTo(x0, y0 + (y1 - y0) * 0.6, x1, y0 + (y1 - y0) * 0.3, x1, y1 - 5);
  context.stroke();
  const [long, wide] = [5 + context.lineWidth, 2 + context.lineWidth];
  context.beginPath();
  context.moveTo(x1, y1);
  for (const side of [-wide, wide]) {
    if (isWait) context.lineTo(x1 - long, y1 + side);
    else context.lineTo(x1 + side, y1 - long);
  }
  context.fill();
}

const edges = (viewport: Viewport, range: Range) =>
  range.map((time) => Math.round(Math.max(-2, Math.min(viewport.width + 2, viewport.x(time)))));

/** Dims all that is outside `range`. */
function veil(context: Context, viewport: Viewport, range: Range, height: number) {
  const [left, right] = edges(viewport, range);
  Object.assign(context, { fillStyle: ink.surface, globalAlpha: 0.75 });
  context.fillRect(0, 0, left, height);
  context.fillRect(right, 0, viewport.width - right, height);
  context.globalAlpha = 1;
}

function shade(context: Context, viewport: Viewport, range: Range, height: number) {
  const [left, right] = edges(viewport, range);
  context.fillStyle = ink.accent;
  context.globalAlpha = 0.12;
  context.fillRect(left, 0, right - left, height);
  context.globalAlpha = 1;
  for (const x of [left, right]) context.fillRect(x, 0, 1, height);
}
