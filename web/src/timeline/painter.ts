// Draws one track. Slices wider than a pixel are boxes; the rest are gathered into columns of pixels.

import { SLICE_TEXT } from "../colours";
import { type Label, troubleWords } from "../data/labels";
import type { Block, Slices, Track } from "../data/tracks";
import { ink } from "../theme";
import { duration } from "../units";

const FONT = '11px system-ui, -apple-system, "Segoe UI", Roboto, sans-serif';
/** A block is drawn from its sketch until a bin of that is wider than this many pixels. */
const WIDEST_BIN = 2;
/** A block with no more slices than this is read however narrow it is. */
const FEW = 512;
/** How many strengths of colour tell how much of a column is covered. */
const SHADES = 4;
const DIMMED = 0.2;
/** A sketch has only the leading labels. So a row of one kernel reads blocks from this width on. */
const NARROWEST_FILTERED = 12;

interface Content {
  /** Makes the tracks a level, with this value at the top. */
  peak?: number;
  /** The labels to draw. */
  only?: (label: number) => boolean;
}

export interface Span {
  from: number;
  to: number;
  width: number;
}

/** Sizes a canvas for the screen's density, and gives its context in CSS pixels. */
export function contextOf(canvas: HTMLCanvasElement, width: number, height: number) {
  const [across, down] = [width, height].map((size) =>
    Math.max(1, Math.round(size * devicePixelRatio)),
  );
  if (canvas.width !== across || canvas.height !== down) {
    Object.assign(canvas, { width: across, height: down });
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  }
  const context = canvas.getContext("2d", { alpha: false })!;
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  Object.assign(context, { font: FONT, textBaseline: "middle", fillStyle: ink.surface });
  context.fillRect(0, 0, width, height);
  return context;
}

const widths = new Map<string, number>();

export class Painter {
  /** The blocks that the picture is drawn from, or would be. */
  readonly needed: Block[] = [];
  /** Part of the picture is coarse for want of detail that is not in the file. */
  sawLeftOut = false;
  /** By label; those that do not match are dimmed. */
  matches?: boolean[];
  private readonly scale: number;
  /** By column: how much is covered, the label or level that leads, and by how much. */
  private readonly cover: Float32Array;
  private readonly leader: Float64Array;
  private readonly lead: Float32Array;

  constructor(
    private readonly context: CanvasRenderingContext2D,
    private readonly span: Span,
    private readonly labels: Label[],
    private readonly style: { sketchOnly?: boolean; bare?: boolean } = {},
  ) {
    const columns = Math.ceil(span.width) + 1;
    this.scale = span.width / (span.to - span.from);
    this.cover = new Float32Array(columns);
    this.leader = new Float64Array(columns);
    this.lead = new Float32Array(columns);
  }

  /** Draws tracks over each other. */
  paint(tracks: Track[], top: number, height: number, { peak, only }: Content = {}) {
    const { span, scale } = this;
    this.lead.fill(-1);
    this.cover.fill(0);
    const add = peak === undefined ? this.vote : this.raise;
    const [coarse, marked]: Block[][] = [[], []];
    for (const block of tracks.flatMap((track) => track.within(span.from, span.to))) {
      const { cover, values, count, totals } = block.piece;
      const own = only ? totals.filter(([label]) => only(label)) : totals;
      if (only && own.length === 0) continue;
      const [left, width] = [(block.start - span.from) * scale, (block.end - block.start) * scale];
      const [bin, isMixed] = [width / cover.length, own.length < totals.length];
      const isWide = isMixed ? width > NARROWEST_FILTERED : bin > WIDEST_BIN;
      const wantsSlices = !this.style.sketchOnly && (isWide || count <= FEW);
      if (wantsSlices && !block.leftOut) this.needed.push(block);
      if (wantsSlices && block.leftOut && (isMixed || bin > 2 * WIDEST_BIN)) coarse.push(block);
      if (wantsSlices && block.slices) {
        this.slices(block.slices, top, height, add, only);
        if (own.some(([label]) => this.isInstant(block, label))) marked.push(block);
      } else if (isMixed) {
        for (const [label, , ns] of own)
          add(left, left + width, label, ns / Math.max(1, block.end - block.start));
      } else {
        for (let i = 0; i < cover.length; i++) {
          if (cover[i]) add(left + i * bin, left + (i + 1) * bin, values[i], cover[i] / 255);
        }
      }
    }
    if (peak === undefined) this.columns(top, height);
    else this.level(top, height, peak);
    for (const block of marked) this.marks(block, top + height / 2, only);
    for (const { start, end } of coarse) {
      this.sawLeftOut = true;
      this.hatch((start - span.from) * scale, (end - span.from) * scale, top, height);
    }
  }

  /** Draws a level that is given for each column. */
  levels(values: Float64Array, top: number, height: number, peak: number) {
    this.leader.set(values);
    this.lead.fill(1);
    this.level(top, height, peak);
  }

  /** A match of the search always takes a column, then a failure, then the label with most of it. */
  private readonly vote = (left: number, right: number, label: number, density: number) => {
    const { cover, leader, lead } = this;
    const bonus = this.matches?.[label] ? 4 : this.labels[label].trouble ? 2 : 0;
    const last = Math.min(cover.length - 1, Math.max(Math.floor(left), Math.ceil(right) - 1));
    for (let x = Math.max(0, Math.floor(left)); x <= last; x++) {
      const part = (Math.min(right, x + 1) - Math.max(left, x)) * density;
      cover[x] += part;
      if (lead[x] >= 0 && leader[x] === label) lead[x] += part;
      else if (part + bonus > lead[x]) {
        leader[x] = label;
        lead[x] = part + bonus;
      }
    }
  };

  private readonly raise = (left: number, right: number, value: number) => {
    const { leader, lead } = this;
    for (let x = Math.max(0, Math.floor(left)); x <= Math.min(right, lead.length - 1); x++) {
      leader[x] = lead[x] < 0 ? value : Math.max(leader[x], value);
      lead[x] = 1;
    }
  };

  private slices(
    slices: Slices,
    top: number,
    height: number,
    add: Painter["vote"],
    only: Content["only"],
  ) {
    const { span, scale } = this;
    const { start, end, value } = slices;
    const widest = add === this.vote ? 2 : Infinity;
    for (let [i, last] = slices.within(span.from, span.to); i < last; i++) {
      if (only && !only(value[i])) continue;
      const left = (start[i] - span.from) * scale;
      const right = (end[i] - span.from) * scale;
      if (right - left < widest) add(left, right, value[i], 1);
      else if (right > 0) {
        this.box(
          Math.max(left, -4),
          Math.min(right, span.width + 4),
          top,
          height,
          value[i],
          end[i] - start[i],
        );
      }
    }
  }

  /** Whether slices with this label can be instants: marks, and commands that did not run. */
  private isInstant({ track }: Block, label: number): boolean {
    const { kind, trouble } = this.labels[label];
    return kind === "mark" || (track.kind === "commands" && Boolean(trouble));
  }

  /** Instants are diamonds, where there is room for one. */
  private marks(block: Block, y: number, only: Content["only"]) {
    const [{ context, span }, slices] = [this, block.slices!];
    let free = -Infinity;
    for (let [i, last] = slices.within(span.from, span.to); i < last; i++) {
      const x = Math.floor((slices.start[i] - span.from) * this.scale) + 0.5;
      const label = slices.value[i];
      if (x < free || slices.end[i] > slices.start[i]) continue;
      if (!this.isInstant(block, label) || only?.(label) === false) continue;
      free = x + 6;
      context.globalAlpha = this.matches && !this.matches[label] ? DIMMED : 1;
      context.fillStyle = this.labels[label].colour;
      context.fill(new Path2D(`M${x} ${y - 6}l5 6l-5 6l-5 -6z`));
    }
    context.globalAlpha = 1;
  }

  private box(
    left: number,
    right: number,
    top: number,
    height: number,
    number: number,
    ns: number,
  ) {
    const { context } = this;
    const label = this.labels[number];
    const { colour, trouble } = label;
    const name = trouble ? `${label.text}, ${troubleWords(label)}` : label.text;
    const width = right - left - (right - left > 4 ? 0.75 : 0);
    const isDimmed = this.matches && !this.matches[number];
    context.globalAlpha = isDimmed ? DIMMED : 1;
    context.fillStyle = colour;
    if (width < 24 || this.style.bare) return context.fillRect(left, top + 1, width, height - 2);
    context.beginPath();
    context.roundRect(left, top + 1, width, height - 2, 3);
    context.fill();
    // Its end is not known.
    if (trouble === "unfinished")
      this.hatch(Math.max(left + width / 2, right - 70), right, top, height);
    const [x, y] = [Math.max(left, 0) + 5, top + height / 2 + 0.5];
    const room = right - x - 5;
    const text = this.measure(name) <= room ? name : name.replace(/^cl(Enqueue)?(?=[A-Z])/, "");
    const whole = this.measure(text);
    const letters = Math.floor((room / whole) * text.length) - 2;
    context.globalAlpha = 1;
    context.fillStyle = isDimmed ? ink.muted : SLICE_TEXT;
    if (whole <= room) context.fillText(text, x, y);
    else if (letters > 1) context.fillText(`${text.slice(0, letters)}…`, x, y, room);
    context.globalAlpha = 0.62;
    if (whole + 56 < room && text === name && trouble !== "unfinished")
      context.fillText(duration(ns), x + whole + 7, y);
  }

  private measure(text: string): number {
    let width = widths.get(text);
    if (width === undefined) widths.set(text, (width = this.context.measureText(text).width));
    return width;
  }

  /** Neighbours that look alike are one rectangle, and rectangles that look alike one fill. */
  private columns(top: number, height: number) {
    const { context, cover, leader, lead } = this;
    const look = (x: number) =>
      lead[x] >= 0 ? leader[x] * SHADES + Math.min(SHADES - 1, Math.floor(cover[x] * SHADES)) : -1;
    const runs = new Map<number, number[]>();
    for (let x = 0; x < cover.length;) {
      const [first, own] = [x, look(x)];
      while (++x < cover.length && look(x) === own);
      if (own >= 0 && !runs.get(own)?.push(first, x)) runs.set(own, [first, x]);
    }
    for (const [own, edges] of runs) {
      const label = Math.floor(own / SHADES);
      const shade = 0.55 + (0.45 * (own % SHADES)) / (SHADES - 1);
      context.globalAlpha = this.matches ? (this.matches[label] ? 1 : DIMMED) : shade;
      context.fillStyle = this.labels[label].colour;
      for (let i = 0; i < edges.length; i += 2) {
        context.fillRect(edges[i], top + 1, edges[i + 1] - edges[i], height - 2);
      }
    }
    context.globalAlpha = 1;
  }

  private level(top: number, height: number, peak: number) {
    const { context, leader, lead } = this;
    const rise = (x: number) =>
      lead[x] < 0 || leader[x] === 0 ? 0 : Math.max(1, Math.round((height * leader[x]) / peak));
    context.fillStyle = ink.level;
    for (let x = 0; x < lead.length;) {
      const [first, own] = [x, rise(x)];
      while (++x < lead.length && rise(x) === own);
      context.globalAlpha = 0.3;
      context.fillRect(first, top + height - own, x - first, own);
      context.globalAlpha = 1;
      context.fillRect(first, top + height - own, x - first, Math.min(own, 1.5));
    }
  }

  private hatch(from: number, to: number, top: number, height: number) {
    const { context, span } = this;
    const [left, right] = [Math.max(0, from), Math.min(span.width, to)];
    context.beginPath();
    for (let x = Math.ceil(left / 10) * 10; x < right; x += 10) {
      context.moveTo(x, top + height - 1);
      context.lineTo(x + 8, top + 1);
    }
    Object.assign(context, { strokeStyle: ink.surface, lineWidth: 2 });
    context.stroke();
  }
}
