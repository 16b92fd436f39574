// A kernel's histogram, its launches over time, and its occupancy.

import type { Curve, Resource } from "../data/resources";
import type { Launch, Launches } from "../data/types";
import { type Child, h, svg } from "../dom";
import { most, roundStep } from "../numbers";
import { bytes, count, counted, duration, moment, wholePercent } from "../units";
import { tip } from "./tooltip";

const [WIDTH, HEIGHT] = [620, 220];
const [LEFT, RIGHT, TOP, BOTTOM] = [58, WIDTH - 24, 10, HEIGHT - 24];

interface Axis {
  at: (value: number) => number;
  ticks: [number, string][];
}

type Show = (value: number, step: number, size: number) => string;

function linear(low: number, high: number, from: number, to: number, show: Show): Axis {
  const step = roundStep((high - low) / 5);
  const at = (value: number) => from + ((to - from) * (value - low)) / (high - low || 1);
  const ticks: Axis["ticks"] = [];
  for (let i = Math.ceil(low / step); i * step <= high && ticks.length < 12; i++) {
    ticks.push([i * step, show(i * step, step, high)]);
  }
  return { at, ticks };
}

function logarithmic(low: number, high: number, from: number, to: number): Axis {
  const log = (value: number) => Math.log10(Math.max(1, value));
  const at = (value: number) =>
    from + ((to - from) * (log(value) - log(low))) / (log(high) - log(low) || 1);
  const factors = log(high) - log(low) > 2.2 ? [1] : [1, 2, 5];
  const values = Array.from({ length: 20 }, (_, power) =>
    factors.map((factor) => factor * 10 ** power),
  );
  const inside = values.flat().filter((value) => low <= value && value <= high);
  return { at, ticks: inside.map((value) => [value, moment(value, value)]) };
}

function chart(name: string, x: Axis, y: Axis, marks: Child, width = WIDTH): SVGElement {
  const right = width - (WIDTH - RIGHT);
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": name },
    y.ticks.map(([value, text]) => [
      svg("line", { class: "rule", x1: LEFT, x2: right, y1: y.at(value), y2: y.at(value) }),
      svg("text", { x: LEFT - 8, y: y.at(value) + 4, "text-anchor": "end" }, text),
    ]),
    x.ticks.map(([value, text]) => [
      svg("line", { class: "axis", x1: x.at(value), x2: x.at(value), y1: BOTTOM, y2: BOTTOM + 4 }),
      svg("text", { x: x.at(value), y: HEIGHT - 6, "text-anchor": "middle" }, text),
    ]),
    svg("line", { class: "axis", x1: LEFT, x2: right, y1: BOTTOM, y2: BOTTOM }),
    marks,
  );
}

export function histogram(launches: Launches, colour: string): SVGElement {
  const { edges, bars } = launches;
  const [low, high] = [edges[0], edges[edges.length - 1]];
  const x = launches.logarithmic
    ? logarithmic(low, high, LEFT, RIGHT)
    : linear(low, high, LEFT, RIGHT, moment);
  const y = linear(0, most(bars, Number), BOTTOM, TOP, count);
  const bar = (number: number, i: number) => {
    const [left, height] = [x.at(edges[i]), Math.max(2, BOTTOM - y.at(number))];
    const width = Math.max(1, x.at(edges[i + 1]) - left - 1);
    const about = tip(
      counted(number, "launch", "launches"),
      `${duration(edges[i])} to ${duration(edges[i + 1])}`,
    );
    const box = { x: left, y: BOTTOM - height, width, height, rx: 1.5 };
    return number > 0 && svg("rect", { class: "mark", ...box, fill: colour, ...about });
  };
  return chart("Histogram of durations", x, y, bars.map(bar));
}

export function overTime(launches: Launches, colour: string, open: (launch: Launch) => void) {
  const { points, edges } = launches;
  const [low, high] = [edges[0], edges[edges.length - 1]];
  const [first, last] = [points[0].slowest.start_ns, points[points.length - 1].slowest.start_ns];
  const margin = Math.max(1000, last - first) / 50;
  const x = linear(first - margin, last + margin, LEFT, RIGHT, moment);
  const y = launches.logarithmic
    ? logarithmic(low / 1.3, high * 1.1, BOTTOM, TOP)
    : linear(0, high * 1.05, BOTTOM, TOP, moment);
  const mark = ({ count, min_ns, mean_ns, slowest }: Launches["points"][0]) => {
    const [cx, cy] = [x.at(slowest.start_ns), y.at(slowest.ns)];
    const about = tip(
      `${duration(slowest.ns)} at ${duration(slowest.start_ns)}`,
      count > 1 &&
        `The slowest of ${counted(count, "launch", "launches")}; their mean is ${duration(mean_ns)}`,
      "Click to see it on the timeline",
    );
    const dot = { cx, cy, r: points.length > 150 ? 2.2 : 3.5, fill: colour };
    return [
      count > 1 &&
        svg("line", { x1: cx, x2: cx, y1: cy, y2: y.at(min_ns), stroke: colour, opacity: 0.3 }),
      svg("circle", { class: "mark opens", ...dot, ...about, onclick: () => open(slowest) }),
    ];
  };
  return chart("Launches over time", x, y, points.map(mark));
}

const RESOURCES: Record<Resource, [string, (value: number) => string]> = {
  group_size: ["Work-group size", count],
  registers: ["Registers", count],
  scalar_registers: ["Scalar registers", count],
  local_bytes: ["Local memory", (size) => (size % 1024 ? bytes(size) : `${size / 1024} KiB`)],
};

/** Occupancy against one resource, with a dot where the launch is. */
export function occupancyCurve(curve: Curve, occupancy: number, colour: string): Child {
  const [[name, show], width] = [RESOURCES[curve.resource], 360];
  const high = Math.max(curve.current, curve.steps[curve.steps.length - 1][0]);
  const step = 2 ** Math.ceil(Math.log2(high / 4));
  const x = linear(0, high, LEFT, width - (WIDTH - RIGHT), show);
  x.ticks = Array.from({ length: Math.floor(high / step) + 1 }, (_, i) => [
    i * step,
    show(i * step),
  ]);
  const y = linear(0, 1, BOTTOM, TOP, wholePercent);
  y.ticks = [0, 0.25, 0.5, 0.75, 1].map((value) => [value, wholePercent(value)]);
  const level = ([upTo, value]: [number, number], i: number) => {
    const left = x.at(i > 0 ? curve.steps[i - 1][0] : 0);
    const box = { x: left, y: TOP, width: x.at(upTo) - left, height: BOTTOM - TOP };
    return svg("rect", {
      class: "level",
      ...box,
      ...tip(wholePercent(value), `up to ${count(upTo)}`),
    });
  };
  const line = curve.steps.map(([upTo, value]) => `V${y.at(value)}H${x.at(upTo)}`).join("");
  const d = `M${LEFT} ${y.at(curve.steps[0][1])}${line}`;
  const here = tip(wholePercent(occupancy), `These launches: ${count(curve.current)}`);
  const marks = [
    svg("path", { d, fill: "none", stroke: colour, "stroke-width": 2 }),
    curve.steps.map(level),
    svg("circle", {
      cx: x.at(curve.current),
      cy: y.at(occupancy),
      r: 5,
      fill: "var(--text)",
      ...here,
    }),
  ];
  const caption = h("figcaption", { class: "muted" }, `${name}: ${show(curve.current)}`);
  return h(
    "figure",
    {},
    caption,
    chart(`Occupancy against ${name.toLowerCase()}`, x, y, marks, width),
  );
}
