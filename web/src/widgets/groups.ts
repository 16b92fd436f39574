// A launch's work-groups over time, with a row for each compute unit.

import { COLOURS } from "../colours";
import { type Group, idOf, idText, type Inside, overMedian } from "../data/inside";
import { div, h, span } from "../dom";
import { clamp, groupBy, most } from "../numbers";
import { ink, themeListeners } from "../theme";
import { draggable, type Keys, press, viewportKeys, zoomByWheel } from "../timeline/input";
import { contextOf } from "../timeline/painter";
import { drawRuler, ticks } from "../timeline/ruler";
import { Viewport } from "../timeline/viewport";
import { count, duration } from "../units";
import { named, tool } from "./parts";
import { tooltip } from "./tooltip";

/** In pixels: the chart of running groups, the rows together, and a group in tall rows. */
const [CHART, ROWS, TALL_SUBTRACK] = [56, 400, 5];
/** Browsers draw no taller canvas, on a dense screen. */
const TALLEST = 8000;
/** Groups beyond this many at once on a unit share a subtrack. */
const MOST_SUBTRACKS = 64;
const SLACK = 4;

/** By how many times the median a group took, at least. */
const HEAT: [number, string, string][] = [
  [0, COLOURS.kernel, "Usual"],
  [1.5, COLOURS.build, "1.5× the median"],
  [3, COLOURS.failed, "3× or more"],
];

function heatOf(ratio: number): number {
  return HEAT.filter(([least]) => ratio >= least).length - 1;
}

export const heatColour = (ratio: number) => HEAT[heatOf(ratio)][1];

interface Box {
  group: Group;
  row: number;
  subtrack: number;
  heat: number;
}

export class GroupChart {
  readonly element: HTMLElement;
  private readonly canvas = h("canvas", { role: "img", "aria-label": "Work-groups", tabindex: 0 });
  private readonly ruler = h("canvas");
  private readonly base = div("muted");
  private readonly names = div("unit-names muted");
  private readonly tall = h("input", { type: "checkbox" });
  private readonly viewport: Viewport;
  /** The slow ones last, so that nothing hides them. */
  private readonly boxes: Box[];
  private readonly subtracks: number;
  private selected?: Box;
  private isDue = false;

  constructor(
    private readonly inside: Inside,
    private readonly onSelect: (group?: Group) => void,
  ) {
    const { figures, picture } = inside;
    const viewport = (this.viewport = new Viewport(Math.max(100, figures.span_ns), this.redraw));
    const onUnit = groupBy(picture.groups, ([, unit]) => unit);
    this.boxes = picture.busy.flatMap(([unit], row) => {
      const ends: number[] = [];
      return (onUnit.get(unit) ?? []).map((group) => {
        const [, , start, ns] = group;
        const free = ends.findIndex((end) => end <= start);
        const subtrack = free >= 0 ? free : Math.min(ends.length, MOST_SUBTRACKS - 1);
        ends[subtrack] = Math.max(ends[subtrack] ?? 0, start + ns);
        return { group, row, subtrack, heat: heatOf(overMedian(ns, figures)) };
      });
    });
    this.boxes.sort((a, b) => a.heat - b.heat);
    this.subtracks = 1 + most(this.boxes, (box) => box.subtrack);

    const { span_ns, tail_ns } = figures;
    const tools = div(
      "joined",
      tool("−", "Zoom out", () => viewport.zoom(2)),
      tool("+", "Zoom in", () => viewport.zoom(1 / 2)),
      tail_ns > 0 &&
        tool("Tail", "Show the tail", () => viewport.frame(span_ns - tail_ns, span_ns, 0.1)),
      tool("Fit", "Show the whole launch", () => viewport.show(0, viewport.end)),
    );
    const canGrow = this.rowHeight() < this.subtracks * TALL_SUBTRACK;
    const keys = HEAT.map(([, colour, name]) => named(colour, name));
    this.element = div(
      "groups",
      div(
        "groups-tools",
        keys,
        span("gap"),
        canGrow && h("label", {}, this.tall, "Tall rows"),
        tools,
      ),
      div("groups-grid", this.base, this.ruler, this.names, this.canvas),
    );
    this.listen();
  }

  private listen() {
    const { canvas, viewport } = this;
    this.tall.onchange = this.redraw;
    draggable(canvas, (down) => {
      let lastX = down.clientX;
      return {
        move({ clientX }) {
          viewport.pan(lastX - clientX, false);
          lastX = clientX;
        },
        click: (event) => this.select(this.under(event)),
      };
    });
    canvas.addEventListener("wheel", (event) => zoomByWheel(viewport, event, event.offsetX), {
      passive: false,
    });
    canvas.onpointerleave = () => tooltip.hide();
    canvas.onpointermove = (event) => {
      const box = event.buttons ? undefined : this.under(event);
      canvas.style.cursor = box ? "pointer" : "";
      if (!box) return tooltip.hide();
      const [number, unit, , ns] = box.group;
      const title = `Group ${idText(idOf(number, this.inside.figures))}`;
      tooltip.show(event, title, `${duration(ns)} on unit ${unit}`);
    };
    const keys: Keys = [...viewportKeys(viewport), [["escape"], () => this.select(undefined)]];
    canvas.onkeydown = (event) => press(keys, event);
    new ResizeObserver(() => {
      if (this.element.isConnected) themeListeners.add(this.redraw);
      else themeListeners.delete(this.redraw);
      this.redraw();
    }).observe(this.element);
  }

  /** Selects the group that has this id, and brings it into view. */
  show(id: number[]) {
    const is = ({ group }: Box) => idText(idOf(group[0], this.inside.figures)) === idText(id);
    const box = this.boxes.find(is);
    this.select(box);
    if (box) this.viewport.frame(box.group[2], box.group[2] + box.group[3], 1);
    this.element.scrollIntoView({ block: "nearest" });
  }

  private select(box?: Box) {
    this.selected = box;
    this.onSelect(box?.group);
    this.redraw();
  }

  private rowHeight(): number {
    const rows = this.inside.picture.busy.length;
    const tall = Math.min(this.subtracks * TALL_SUBTRACK + 2, TALLEST / rows);
    return this.tall.checked ? tall : clamp(Math.floor(ROWS / rows), 3, 30);
  }

  private get top(): number {
    return this.inside.picture.running.length > 0 ? CHART + 8 : 20;
  }

  /** Left, top, width and height. Where subtracks are too thin to see, a usual group fills its row. */
  private place({ group: [, , start, ns], row, subtrack, heat }: Box, rowHeight: number) {
    const { viewport } = this;
    const left = Math.max(-2, viewport.x(start));
    const width = Math.min(viewport.width + 2, viewport.x(start + ns)) - left;
    const room = rowHeight - (rowHeight > 8 ? 2 : 1);
    const [own, isThin] = [room / this.subtracks, room < this.subtracks];
    const isVerySlow = heat === HEAT.length - 1;
    const height = isThin && heat !== 1 ? room : Math.max(1, own - (own > 3 ? 1 : 0));
    return [
      left,
      this.top + row * rowHeight + Math.min(subtrack * own, room - height),
      width < 0 ? 0 : Math.max(isVerySlow ? 2 : 1, width - (width > 4 && !isThin ? 1 : 0)),
      height,
    ] as const;
  }

  private under({ offsetX, offsetY }: MouseEvent): Box | undefined {
    const rowHeight = this.rowHeight();
    const row = Math.floor((offsetY - this.top) / rowHeight);
    let [nearest, least] = [undefined as Box | undefined, SLACK];
    for (const box of this.boxes) {
      if (box.row !== row) continue;
      const [x, y, width, height] = this.place(box, rowHeight);
      const away = Math.max(0, x - offsetX, offsetX - x - width, y - offsetY, offsetY - y - height);
      if (width > 0 && away <= least) [nearest, least] = [box, away];
    }
    return nearest;
  }

  private readonly redraw = () => {
    if (this.isDue) return;
    this.isDue = true;
    this.element.ariaBusy = "true";
    requestAnimationFrame(() => {
      this.isDue = false;
      if (this.viewport.advance(16)) this.redraw();
      if (this.element.isConnected) this.draw();
      this.element.ariaBusy = `${this.isDue}`;
    });
  };

  private draw() {
    const { viewport, top } = this;
    const { figures, picture } = this.inside;
    const rowHeight = this.rowHeight();
    const height = top + picture.busy.length * rowHeight;
    viewport.width = Math.max(1, this.element.clientWidth - this.names.offsetWidth);
    this.base.textContent = drawRuler(this.ruler, viewport);
    const context = contextOf(this.canvas, viewport.width, height);
    const fill = (colour: string, alpha: number) =>
      Object.assign(context, { fillStyle: colour, globalAlpha: alpha });
    const stretch = (from: number, to: number, y: number, height: number) => {
      const [left, right] = [from, to].map((ns) => clamp(viewport.x(ns), 0, viewport.width));
      context.fillRect(left, y, right - left, height);
    };

    fill(ink.grid, 1);
    for (const time of ticks(viewport).times)
      context.fillRect(Math.round(viewport.x(time)), 0, 1, height);
    const tailStart = figures.span_ns - figures.tail_ns;
    fill(COLOURS.failed, 0.09);
    stretch(tailStart, figures.span_ns, 0, height);
    const [peak, bin] = [most(picture.running, Number), figures.span_ns / picture.running.length];
    fill(ink.level, 0.55);
    context.beginPath();
    picture.running.forEach((level, i) => {
      const rise = level && Math.max(1, ((CHART - 16) * level) / peak);
      context.rect(viewport.x(i * bin), CHART - rise, bin * viewport.scale, rise);
    });
    context.fill();
    if (picture.groups.length < figures.groups) {
      fill(COLOURS.kernel, rowHeight <= this.subtracks ? 1 : 0.25);
      picture.busy.forEach(([, times], row) =>
        times.forEach(([from, to]) => stretch(from, to, top + row * rowHeight, rowHeight - 1)),
      );
    }
    let heat = -1;
    for (const box of this.boxes) {
      if (box.heat !== heat) fill(HEAT[(heat = box.heat)][1], 1);
      const place = this.place(box, rowHeight);
      if (place[2] > 0) context.fillRect(...place);
    }
    fill(ink.muted, 1);
    const labelX = Math.max(0, viewport.x(tailStart)) + 6;
    if (labelX + 76 < viewport.width)
      context.fillText(`Tail, ${duration(figures.tail_ns)}`, labelX, 9);
    if (this.selected) {
      const [x, y, width, height] = this.place(this.selected, rowHeight);
      Object.assign(context, { strokeStyle: ink.text, lineWidth: 1.5 });
      if (width > 0) context.strokeRect(x - 1, y - 1, width + 2, height + 2);
    }
    this.drawNames(rowHeight, peak);
    // What the canvas shows, for tests and other tools that cannot look at it.
    Object.assign(this.canvas.dataset, { from: viewport.from, to: viewport.to, top, rowHeight });
  }

  private drawNames(rowHeight: number, peak: number) {
    if (this.names.dataset.for === `${rowHeight}`) return;
    this.names.dataset.for = `${rowHeight}`;
    const at = (y: number, text: string) => h("div", { style: `top:${y}px` }, text);
    const every = Math.ceil(18 / rowHeight);
    const units = this.inside.picture.busy.flatMap(([unit], row) =>
      row % every ? [] : at(this.top + (row + 0.5) * rowHeight, `Unit ${unit}`),
    );
    const chart = [at(CHART - 30, "Running"), at(CHART - 14, `up to ${count(Math.round(peak))}`)];
    this.names.replaceChildren(...(peak > 0 ? chart : []), ...units);
  }
}
