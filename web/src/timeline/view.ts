// The timeline: its elements, what is selected in it, and the ways in which other views steer it.

import type { App } from "../app";
import { readSeries, type Series } from "../data/counters";
import { LEFT_OUT } from "../data/pieces";
import { sliceNear } from "../data/queries";
import type { Trace } from "../data/trace";
import { type Place, Relation, type Slice, type Track } from "../data/tracks";
import type { Finding, ProcessRow, Who } from "../data/types";
import { type Child, div, fill, h, reason, span } from "../dom";
import { clamp } from "../numbers";
import { themeListeners } from "../theme";
import { bytes, counted, duration } from "../units";
import { notice, tool, withCode } from "../widgets/parts";
import { tooltip } from "../widgets/tooltip";
import { sampleAt } from "./counters";
import { draggable, listen } from "./input";
import { Names } from "./names";
import { contextOf } from "./painter";
import { help, rangePanel, slicePanel } from "./panel";
import { Rows } from "./rows";
import { drawRuler, Minimap } from "./ruler";
import { drawScene } from "./scene";
import { SearchBar } from "./search";
import { type Range, Viewport } from "./viewport";

/** How near a slice the pointer has to be, in pixels. */
const SLACK = 4;

export class TimelineView {
  readonly element: HTMLElement;
  readonly viewport: Viewport;
  readonly canvas = h("canvas", { class: "tracks", role: "img", "aria-label": "Timeline" });
  readonly scroller = div("rows");
  readonly search: SearchBar;
  private readonly trace: Trace;
  private readonly rows: Rows;
  private readonly minimap: Minimap;
  private readonly ruler = h("canvas", { class: "ruler" });
  private readonly names: Names;
  private readonly base = div("corner");
  private readonly status = div("status");
  private readonly shown = span("shown muted");
  private readonly arrows = h("input", { type: "checkbox", checked: true });
  private readonly panel = h("aside", { class: "panel", "aria-label": "Selection" });
  private selected?: Slice;
  private hovered?: Slice;
  private range?: Range;
  private scroll = 0;
  private failure = "";
  /** Counts selections, so that a slow one does not replace a later one. */
  private turn = 0;
  private lastFrame?: number;
  private isDue = false;
  /** The critical path's row may still come. */
  private awaitsPath = true;
  /** Undefined until it is known whether the trace has counters. */
  private series?: Series[];

  constructor(private readonly app: App) {
    const trace = (this.trace = app.trace);
    this.viewport = new Viewport(trace.end, this.redraw);
    this.rows = new Rows(trace);
    this.names = new Names(this.rows, this.redraw);
    this.search = new SearchBar(trace, this.redraw, (step) => this.nextMatch(step));
    this.minimap = new Minimap(trace);
    this.minimap.canvas.className = "map";
    const grip = h("div", { class: "grip", role: "separator" });
    this.element = div(
      "timeline",
      this.toolbar(),
      div("strip", div("corner", "Whole run"), this.minimap.canvas),
      div("strip", this.base, this.ruler),
      div("stage", fill(this.scroller, this.names.element, this.canvas), this.status),
      grip,
      this.panel,
    );
    listen(this, this.ruler, this.minimap.canvas);
    draggable(grip, () => ({
      move: ({ clientY }) =>
        this.panel.style.setProperty(
          "--height",
          `${clamp(innerHeight - clientY, 80, innerHeight - 240)}px`,
        ),
    }));
    this.scroller.addEventListener("scroll", this.redraw);
    new ResizeObserver(() => this.element.isConnected && this.draw()).observe(this.scroller);
    themeListeners.add(this.redraw);
    trace.onChange = (error) => {
      this.failure = error ? reason(error) : "";
      // Drawing would ask again, and fail again.
      if (error) this.tell(this.failure);
      else this.redraw();
    };
    const addPath = () => {
      for (const track of trace.tracks()) if (track.kind === "path") this.rows.addPath(track);
      this.awaitsPath = false;
      this.redraw();
    };
    trace.findings().then(addPath, addPath);
    const addCounters = (all: [number, Series][]) => {
      for (const [process, series] of all) this.rows.addCounters(process, series);
      this.series = all.map(([, series]) => series);
      this.redraw();
    };
    // The counters' own view tells of a failure.
    readSeries(trace).then(addCounters, () => addCounters([]));
    this.clear();
  }

  private toolbar(): HTMLElement {
    const { viewport } = this;
    this.arrows.onchange = this.redraw;
    return div(
      "toolbar",
      this.search.parts,
      this.shown,
      h("label", {}, this.arrows, "Arrows"),
      div(
        "joined",
        tool("−", "Zoom out", () => viewport.zoom(2)),
        tool("+", "Zoom in", () => viewport.zoom(1 / 2)),
        tool("Fit", "Show the whole run", () => viewport.show(0, viewport.end)),
      ),
    );
  }

  /** An element forgets its scroll while it is out of the page. */
  opened() {
    this.draw(this.scroll);
  }

  private readonly redraw = () => {
    if (this.isDue) return;
    this.isDue = true;
    this.element.ariaBusy = "true";
    requestAnimationFrame((now) => {
      this.isDue = false;
      const isMoving = this.viewport.advance(now - (this.lastFrame ?? now - 16));
      this.lastFrame = isMoving ? now : undefined;
      if (isMoving) this.redraw();
      if (this.element.isConnected) this.draw();
    });
  };

  private draw(scrollTo?: number) {
    const { viewport, rows, scroller, trace, selected, hovered, range } = this;
    this.names.element.style.height = `${rows.height}px`;
    if (scrollTo !== undefined) scroller.scrollTop = scrollTo;
    const [scroll, height] = [(this.scroll = scroller.scrollTop), scroller.clientHeight];
    viewport.width = Math.max(1, scroller.clientWidth - this.names.element.offsetWidth);
    const { painter, arrows } = drawScene(contextOf(this.canvas, viewport.width, height), {
      ...{ viewport, rows, scroll, height, selected, hovered, range },
      labels: trace.labels,
      matches: this.search.current?.matches,
      allArrows: this.arrows.checked,
    });
    this.minimap.draw(viewport);
    trace.want([...new Set([...painter.needed, ...this.minimap.needed])]);
    this.base.textContent = drawRuler(this.ruler, viewport, range);
    this.shown.textContent = `${duration(viewport.to - viewport.from)} in view`;
    this.tell(
      this.failure ||
        (painter.sawLeftOut ? `Hatched parts are an outline. Their detail was ${LEFT_OUT}` : ""),
    );
    this.names.draw(rows.within(scroll, scroll + height));
    // What the canvas shows, for tests and other tools that cannot look at it.
    Object.assign(this.canvas.dataset, { from: viewport.from, to: viewport.to, arrows });
    const awaitsCounters = this.series?.some((series) => series.reading > 0) ?? true;
    this.element.ariaBusy = `${this.isDue || this.awaitsPath || awaitsCounters || trace.isReading}`;
  }

  private tell(message: string) {
    if (this.status.title !== message) fill(this.status, withCode(message)).title = message;
  }

  private under({ clientX, clientY }: MouseEvent) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const [time, slack] = [this.viewport.time(clientX - left), SLACK / this.viewport.scale];
    const y = clientY - top + this.scroll;
    const [subtracks, counter] = [this.rows.at(y), this.rows.within(y, y)[0]?.row.counter];
    const blocks = subtracks.flatMap(({ track }) => track.within(time - slack, time + slack));
    const distance = ({ start, end }: { start: number; end: number }) =>
      Math.max(start - time, time - end, 0);
    blocks.sort((a, b) => distance(a) - distance(b));
    const nearest = () =>
      blocks
        .flatMap((block) => sliceNear(block, time, slack) ?? [])
        .sort((a, b) => distance(a) - distance(b))
        .at(0);
    return {
      block: blocks.at(0),
      nearest,
      sample: counter && sampleAt(counter, this.viewport, time),
    };
  }

  hover(event?: MouseEvent) {
    const under = event && this.under(event);
    const slice = under?.nearest();
    if (slice || this.hovered) this.redraw();
    this.hovered = slice;
    this.canvas.style.cursor = slice ? "pointer" : "";
    if (event && slice) {
      const isLevel = slice.track.kind === "memory";
      const title = isLevel ? `${bytes(slice.value)} in use` : this.trace.labels[slice.value].text;
      tooltip.show(event, title, duration(slice.end - slice.start));
    } else if (event && under?.block?.track.holdsEvents && !under.block.slices) {
      const { piece, start, end, leftOut } = under.block;
      const title = `${counted(piece.count, "event")} in ${duration(end - start)}`;
      tooltip.show(event, title, leftOut ? "Not in this file one by one" : "Zoom in, or click");
    } else if (event && under?.sample) tooltip.show(event, ...under.sample);
    else tooltip.hide();
  }

  click(event: MouseEvent) {
    const { block, nearest } = this.under(event);
    if (!block) return this.clear();
    this.choose(this.trace.read(block).then(nearest), () => {});
  }

  /** Selects a slice once it is read, and then lets `steer` bring it into view. */
  private choose(coming: Promise<Slice | undefined>, steer: (slice: Slice) => void) {
    const turn = ++this.turn;
    coming.then(
      (slice) => {
        if (turn !== this.turn) return;
        if (!slice) return this.clear();
        this.select(slice, undefined, slicePanel(this.app, slice));
        steer(slice);
      },
      (error) =>
        turn === this.turn && this.select(undefined, undefined, notice("note", reason(error))),
    );
  }

  private select(slice: Slice | undefined, range: Range | undefined, about?: Child) {
    this.turn++;
    [this.selected, this.range] = [slice, range];
    fill(this.panel, about ?? help()).classList.toggle("open", about !== undefined);
    this.redraw();
  }

  clear() {
    this.select(undefined, undefined);
  }

  markRange(a: number, b: number) {
    const within = (time: number) => clamp(time, 0, this.viewport.end);
    this.range = [within(Math.min(a, b)), within(Math.max(a, b))];
    this.redraw();
  }

  showStatistics() {
    if (this.range) this.select(undefined, this.range, rangePanel(this.app, this.range));
  }

  frameSelection() {
    const { selected, range } = this;
    if (range) this.viewport.frame(...range, 0.05);
    else if (selected) this.viewport.frame(selected.start, selected.end, 0.25);
  }

  private scrollTo(track: Track) {
    this.rows.reveal(track);
    const [top, height] = [this.rows.subtracks.get(track)?.top ?? 0, this.scroller.clientHeight];
    const isInView = top >= this.scroll && top + 30 <= this.scroll + height;
    this.draw(isInView ? this.scroll : top - height / 2);
  }

  /** Shows a slice with its surroundings, and the other end of its call's arrow if that is near. */
  private readonly focus = (slice: Slice) => {
    const { start, end, links } = slice;
    const partner = links.find(
      ({ relation }) => relation === Relation.EnqueuedBy || relation === Relation.Enqueues,
    );
    const time =
      partner && Math.abs(partner.time - start) < 12 * (end - start) ? partner.time : start;
    this.viewport.frame(Math.min(start, time), Math.max(end, time), 1);
    this.scrollTo(slice.track);
  };

  /** Moves only if the slice cannot be made out where the view is. */
  private readonly keepInView = (slice: Slice) => {
    const { from, to, scale } = this.viewport;
    const [ns, middle] = [slice.end - slice.start, (slice.start + slice.end) / 2];
    if (ns * scale < 3 && ns > 0) this.viewport.frame(slice.start, slice.end, 10);
    else if (slice.end < from || slice.start > to) {
      this.viewport.show(middle - (to - from) / 2, middle + (to - from) / 2);
    }
    this.scrollTo(slice.track);
  };

  step(by: 1 | -1) {
    if (!this.selected) return;
    const { track, index } = this.selected;
    this.choose(
      this.trace.slice({ track, index: clamp(index + by, 0, track.count - 1) }),
      this.keepInView,
    );
  }

  private nextMatch(step: 1 | -1) {
    const { selected, viewport } = this;
    const search = this.search.current;
    if (!search?.count) return;
    const next = search.next(selected ?? (step > 0 ? viewport.from : viewport.to), step);
    const orWhyNot = (slice?: Slice) =>
      slice ?? Promise.reject(new Error(`The matches were ${LEFT_OUT}`));
    this.choose(next.then(orWhyNot), this.keepInView);
  }

  /** Shows the whole run with what matches `query` standing out. */
  find(query: string) {
    this.search.set(query);
    if (!this.range) this.viewport.show(0, this.viewport.end);
    this.search.box.focus();
  }

  findName(name: string) {
    this.find(`"${name}"`);
  }

  /** `from` and `to` are shown if the slice itself is not in the file. */
  showPlace(place: Place, from: number, to: number) {
    this.select(undefined, undefined, div("contents"));
    this.search.set("");
    if (this.trace.blockOf(place).leftOut) {
      this.viewport.frame(from, to, 20);
      this.scrollTo(place.track);
    }
    this.choose(this.trace.slice(place), this.focus);
  }

  /** Times are on the process's own clock. */
  showRange(who: Who, startNs: number, endNs: number) {
    const process = this.trace.processAt(who, startNs);
    if (!process) return;
    const [from, to] = [startNs - process.piece.origin_ns, endNs - process.piece.origin_ns];
    this.search.set("");
    this.markRange(from, to);
    this.showStatistics();
    this.viewport.frame(from, to, 0.3);
    this.scrollTo(process.tracks[0]);
  }

  /** Selects the call that spans these times, or else the times themselves. */
  showCall(first: Finding["first"]) {
    const { tid, start_ns, end_ns } = first;
    const process = this.trace.processAt(first, start_ns);
    const start = start_ns - (process?.piece.origin_ns ?? 0);
    // On a host that has been up for over 104 days, a number no longer holds every nanosecond.
    const [ns, slack] = [end_ns - start_ns, Math.floor(end_ns * Number.EPSILON * 2)];
    const near = (a: number, b: number) => Math.abs(a - b) <= slack;
    const tracks = process?.tracks.filter(
      (track) => track.kind === "calls" && track.piece.tid === tid,
    );
    const blocks = (tracks ?? [])
      .flatMap((track) => track.within(start - slack, start + slack))
      .filter((block) => !block.leftOut);
    const turn = ++this.turn;
    const show = () => {
      if (turn !== this.turn) return;
      const calls = blocks.map((block) => sliceNear(block, start + ns / 2, slack));
      const call = calls.find(
        (call) => call && near(call.start, start) && near(call.end - call.start, ns),
      );
      if (call) this.showPlace(call, call.start, call.end);
      else this.showRange(first, start_ns, end_ns);
    };
    Promise.all(blocks.map((block) => this.trace.read(block))).then(show, show);
  }

  showProcess({ pid, host, start_ns, end_ns }: ProcessRow) {
    const own = this.trace.processes.find(
      ({ piece }) => piece.pid === pid && piece.host === host && piece.end_ns > start_ns,
    );
    if (!own) return;
    this.viewport.frame(start_ns - own.piece.origin_ns, end_ns - own.piece.origin_ns, 0.05);
    this.scrollTo(own.tracks[0]);
  }
}
