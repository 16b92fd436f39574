// The span of time that is shown. It glides to where it is sent.

import { clamp } from "../numbers";

const NARROWEST_NS = 20;
/** The time in which the distance still to go falls to 1/e. */
const GLIDE_MS = 45;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

export class Viewport {
  from = 0;
  to: number;
  /** In CSS pixels. */
  width = 1;
  /** Where it is gliding to. */
  goal: Range;

  constructor(
    readonly end: number,
    private readonly changed: () => void,
  ) {
    this.to = end;
    this.goal = [0, end];
  }

  /** Pixels for each nanosecond. */
  get scale(): number {
    return this.width / (this.to - this.from);
  }

  x(time: number): number {
    return (time - this.from) * this.scale;
  }

  time(x: number): number {
    return this.from + x / this.scale;
  }

  show(from: number, to: number, glide = true) {
    const span = clamp(to - from, NARROWEST_NS, this.end);
    const start = clamp((from + to - span) / 2, 0, this.end - span);
    this.goal = [start, start + span];
    if (!glide || stillness.matches) [this.from, this.to] = this.goal;
    this.changed();
  }

  /** Shows a span with `room` times its length on each side. */
  frame(from: number, to: number, room: number) {
    const margin = Math.max(to - from, 200) * room;
    this.show(from - margin, to + margin);
  }

  /** Multiplies the span, keeping the time at `x` where it is. */
  zoom(factor: number, x = this.width / 2) {
    const [from, to] = this.goal;
    const [span, part] = [clamp((to - from) * factor, NARROWEST_NS, this.end), x / this.width];
    const start = from + (to - from - span) * part;
    this.show(start, start + span);
  }

  pan(pixels: number, glide = true) {
    const [from, to] = this.goal;
    const ns = ((to - from) * pixels) / this.width;
    this.show(from + ns, to + ns, glide);
  }

  /** Moves on by `ms`, and says whether it has further to go. */
  advance(ms: number): boolean {
    const [from, to] = this.goal;
    const left = Math.exp(-ms / GLIDE_MS);
    this.from = from + (this.from - from) * left;
    this.to = to + (this.to - to) * left;
    if (Math.max(Math.abs(this.from - from), Math.abs(this.to - to)) * this.scale > 0.5)
      return true;
    [this.from, this.to] = this.goal;
    return false;
  }
}

export type Range = [from: number, to: number];
