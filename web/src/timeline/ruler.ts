// The scale above the rows, and the map of the whole run above that.

import type { Trace } from "../data/trace";
import type { Block } from "../data/tracks";
import { roundStep } from "../numbers";
import { ink } from "../theme";
import { duration, moment } from "../units";
import { contextOf, Painter } from "./painter";
import type { Range, Viewport } from "./viewport";

const RULER_HEIGHT = 26;
const MAP_HEIGHT = 40;
const TICK_PIXELS = 95;
/** With more tracks than this, the map makes do with their sketches. */
const MOST_TRACKS = 24;

/** Far into a run, ticks are written as offsets from a `base`, which keeps them short. */
export function ticks({ from, to, scale }: Viewport) {
  const step = roundStep(TICK_PIXELS / scale);
  const coarse = 10 ** Math.ceil(Math.log10(to - from) + 0.5);
  const base = to / step > 5000 ? Math.floor(from / coarse) * coarse : 0;
  const first = Math.ceil(from / step);
  const length = Math.max(0, Math.floor(to / step) - first + 1);
  return { step, base, coarse, times: Array.from({ length }, (_, i) => (first + i) * step) };
}

/** Returns what the ticks are counted from. */
export function drawRuler(canvas: HTMLCanvasElement, viewport: Viewport, range?: Range): string {
  const context = contextOf(canvas, viewport.width, RULER_HEIGHT);
  const { step, base, coarse, times } = ticks(viewport);
  for (const time of times) {
    const x = Math.round(viewport.x(time));
    context.fillStyle = ink.line;
    context.fillRect(x, 6, 1, RULER_HEIGHT);
    context.fillStyle = ink.muted;
    context.fillText((base ? "+" : "") + moment(time - base, step, viewport.to - base), x + 5, 13);
  }
  if (range) {
    const left = Math.max(0, viewport.x(range[0]));
    const right = Math.min(viewport.width, viewport.x(range[1]));
    if (left <= right) {
      context.fillStyle = ink.accent;
      context.fillRect(left, RULER_HEIGHT - 3, right - left + 1, 3);
      context.beginPath();
      context.roundRect((left + right) / 2 - 32, 3, 64, 18, 4);
      context.fill();
      Object.assign(context, { fillStyle: ink.surface, textAlign: "center" });
      context.fillText(duration(range[1] - range[0]), (left + right) / 2, 12.5);
      context.textAlign = "left";
    }
  }
  return base ? moment(base, coarse) : "";
}

export class Minimap {
  readonly canvas = document.createElement("canvas");
  /** The blocks that its picture is drawn from, or would be. */
  needed: Block[] = [];
  /** The run does not change, so it is drawn anew only for a size, a theme or more detail. */
  private readonly picture = document.createElement("canvas");
  private drawnFor = "";

  constructor(private readonly trace: Trace) {}

  draw({ from, to, width, end }: Viewport) {
    const key = () =>
      `${width} ${devicePixelRatio} ${ink.surface} ${this.needed.every((block) => block.slices)}`;
    if (this.drawnFor !== key()) this.drawPicture(width);
    this.drawnFor = key();
    const context = contextOf(this.canvas, width, MAP_HEIGHT);
    context.drawImage(this.picture, 0, 0, width, MAP_HEIGHT);
    const left = Math.min(width - 3, (from / end) * width);
    const right = Math.max(left + 3, (to / end) * width);
    Object.assign(context, { fillStyle: ink.band, globalAlpha: 0.62 });
    context.fillRect(0, 0, left, MAP_HEIGHT);
    context.fillRect(right, 0, width - right, MAP_HEIGHT);
    Object.assign(context, { strokeStyle: ink.accent, lineWidth: 1.5, globalAlpha: 1 });
    if (to - from < end)
      context.strokeRect(left + 0.75, 0.75, right - left - 1.5, MAP_HEIGHT - 1.5);
  }

  private drawPicture(width: number) {
    const { trace } = this;
    const context = contextOf(this.picture, width, MAP_HEIGHT);
    const tracks = trace.tracks();
    const style = { bare: true, sketchOnly: tracks.length > MOST_TRACKS };
    const painter = new Painter(context, { from: 0, to: trace.end, width }, trace.labels, style);
    ["calls", "commands"].forEach((kind, i) => {
      painter.paint(
        tracks.filter((track) => track.kind === kind),
        6 + 14 * i,
        14,
      );
    });
    this.needed = painter.needed;
  }
}
