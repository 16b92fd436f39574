// The instruction roofline: how fast each kernel runs, against how much it does with each byte.

import type { KernelCounters } from "../data/counters";
import { type Child, svg } from "../dom";
import { clamp } from "../numbers";
import { bandwidth, metric, percent } from "../units";
import { tip } from "./tooltip";

const [WIDTH, HEIGHT] = [620, 300];
const [LEFT, RIGHT, TOP, BOTTOM] = [58, WIDTH - 24, 22, HEIGHT - 38];
/** The decades shown on each side of the ridge, and below the roof, at most. */
const [ACROSS, DOWN] = [3, 6];
const LABELLED = 8;

export interface Dot {
  kernel: KernelCounters;
  colour: string;
  open: () => void;
}

const decades = (low: number, high: number) =>
  Array.from({ length: Math.floor(high) - Math.ceil(low) + 1 }, (_, i) => Math.ceil(low) + i);

export function roofline(bytesPerSecond: number, peak: number, dots: Dot[]): SVGElement {
  const placed = dots.flatMap((dot) =>
    dot.kernel.roofline ? { ...dot, ...dot.kernel.roofline } : [],
  );
  const [roof, ridge] = [peak, peak / bytesPerSecond].map(Math.log10);
  const rates = placed.map((dot) => Math.log10(dot.instructions_per_second));
  const [low, high] = [Math.max(roof - DOWN, Math.min(roof - 2, ...rates) - 0.3), roof + 0.2];
  const [first, last] = [ridge - Math.min(ACROSS, roof - low), ridge + ACROSS];
  const x = (log: number) =>
    LEFT + ((RIGHT - LEFT) * (clamp(log, first, last) - first)) / (last - first);
  const y = (log: number) =>
    BOTTOM - ((BOTTOM - TOP) * (clamp(log, low, high) - low)) / (high - low);
  const label = (x: number, y: number, anchor: string, text: string, name?: string) =>
    svg("text", { x, y, "text-anchor": anchor, class: name }, text);
  const taken: number[][] = [];
  const mark = (dot: (typeof placed)[0], rank: number): Child => {
    const { kernel, instructions_per_byte: intensity, instructions_per_second: speed } = dot;
    const [cx, cy] = [x(Math.log10(intensity)), y(Math.log10(speed))];
    const [across, down] = [intensity, speed].map(Math.log10);
    const isOff = across < first || across > last || down < low || down > high;
    const about = tip(
      kernel.name,
      `${metric(speed)} warp instructions a second, ${metric(intensity)} for each byte of DRAM`,
      `${percent(Math.min(1, speed / Math.min(peak, intensity * bytesPerSecond)))} of its roof${isOff ? ". It is off the scale, and drawn at the edge" : ""}`,
    );
    const isFree = (at: number) =>
      taken.every(([x, y]) => Math.abs(x - cx) > 120 || Math.abs(y - at) > 12);
    const at = rank < LABELLED ? [cy + 14, cy - 7].find(isFree) : undefined;
    if (at !== undefined) taken.push([cx, at]);
    const [side, anchor] = cx > RIGHT - (isOff ? 200 : 120) ? [-1, "end"] : [1, "start"];
    return [
      svg("circle", {
        class: `mark opens${isOff ? " off-scale" : ""}`,
        color: dot.colour,
        cx,
        cy,
        r: 5,
        fill: dot.colour,
        ...about,
        onclick: dot.open,
      }),
      at !== undefined &&
        label(
          cx + 8 * side,
          at,
          anchor,
          kernel.name.slice(0, 24) + (isOff ? " (off the scale)" : ""),
          "name-of",
        ),
    ];
  };
  const roofs = `M${x(first)} ${y(roof - ridge + first)}L${x(ridge)} ${y(roof)}H${RIGHT}`;
  return svg(
    "svg",
    {
      class: "chart roofline",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": "Roofline",
    },
    decades(low, high).map((log) => [
      svg("line", { class: "rule", x1: LEFT, x2: RIGHT, y1: y(log), y2: y(log) }),
      label(LEFT - 8, y(log) + 4, "end", metric(10 ** log, "/s")),
    ]),
    decades(first, last).map((log) => [
      svg("line", { class: "rule", x1: x(log), x2: x(log), y1: TOP, y2: BOTTOM }),
      label(x(log), BOTTOM + 15, "middle", metric(10 ** log)),
    ]),
    label((LEFT + RIGHT) / 2, HEIGHT - 4, "middle", "Warp instructions for each byte of DRAM"),
    svg("path", { class: "roof", d: roofs }),
    label(RIGHT, y(roof) - 9, "end", `${metric(peak)} warp instructions a second`),
    label(x(ridge) - 14, y(roof) - 2, "end", `DRAM, ${bandwidth(bytesPerSecond)}`),
    placed.map(mark),
  );
}
