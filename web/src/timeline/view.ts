// The timeline: its elements, and what is selected in it.

import type { App } from "../app";
import { readSeries, type Series } from "../data/counters";
import { LEFT_OUT } from "../data/pieces";
import { type Found, Sequence, type Step } from "../data/sequence";
import type { Trace } from "../data/trace";
import { type Place, Relation, type Slice } from "../data/tracks";
import { type Child, div, fill, h, reason, span } from "../dom";
import { clamp } from "../numbers";
import { themeListeners } from "../theme";
import { count, duration } from "../units";
import { notice, tool, withCode } from "../widgets/parts";
import { tooltip } from "../widgets/tooltip";
import { draggable, listen } from "./input";
import { Names } from "./names";
import { contextOf } from "./painter";
import { help, slicePanel } from "./panel";
import { describe, under } from "./pointer";
import { rangePanel } from "./range";
import { type Grouping, Rows } from "./rows";
import { drawRuler, Minimap } from "./ruler";
import { drawScene } from "./scene";
import { SearchBar } from "./search";
import { load, numbersOf, save, sliceAt, type State } from "./state";
import { type Range, Viewport } from "./viewport";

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
  private readonly byKernel = h("input", { type: "checkbox" });
  readonly panel = h("aside", { class: "panel", "aria-label": "Selection" });
  private selected?: Slice;
  private hovered?: Slice;
  private range?: Range;
  private scroll = 0;
  private failure = "";
  /** Says what the last step to another slice passed over. */
  private skipped = "";
  /** The selected slice as the address has it. It is known before the slice has been read. */
  private sliceNumbers?: number[];
  /** The range that the last click was in, and so ended. */
  private clickedRange?: Range;
  private choice = Promise.resolve();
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
    this.byKernel.onchange = () => this.group(this.byKernel.checked ? "kernel" : "queue");
    return div(
      "toolbar",
      this.search.parts,
      this.shown,
      h(
        "label",
        { title: "Show one row for each kernel, instead of one for each queue" },
        this.byKernel,
        "By kernel",
      ),
      h("label", {}, this.arrows, "Arrows"),
      div(
        "joined",
        tool("−", "Zoom out", () => viewport.zoom(2)),
        tool("+", "Zoom in", () => viewport.zoom(1 / 2)),
        tool("Fit", "Show the whole run", () => viewport.show(0, viewport.end)),
      ),
    );
  }

  private group(grouping: Grouping) {
    this.rows.grouping = grouping;
    this.byKernel.checked = grouping === "kernel";
    this.rows.place();
    this.redraw();
  }

  /** Shows what the address holds, or else what it showed before. */
  opened() {
    const state = load(this.trace);
    if (state) this.restore(state);
    // An element forgets its scroll while it is out of the document.
    else this.draw(this.scroll);
  }

  private restore({ view, range, slice, query, row, grouping }: State) {
    this.reset();
    this.group(grouping);
    this.viewport.show(...view, false);
    this.search.set(query);
    if (range) this.markRange(...range);
    this.showStatistics();
    this.sliceNumbers = slice;
    if (slice) this.choose(sliceAt(this.trace, slice), (slice) => this.scrollTo(slice));
    this.markRow(row);
  }

  /** Drops the selection, the search and the marked row. */
  reset() {
    this.clear();
    this.search.set("");
    this.rows.mark("");
  }

  markRow(id: string) {
    const placed = this.rows.mark(id);
    this.draw(placed?.top ?? this.scroll);
  }

  private readonly redraw = () => {
    if (this.isDue) return;
    this.isDue = true;
    this.element.setAttribute("aria-busy", "true");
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
      search: this.search.current,
      allArrows: this.arrows.checked,
    });
    this.minimap.draw(viewport);
    trace.want([...new Set([...painter.needed, ...this.minimap.needed])]);
    this.base.textContent = drawRuler(this.ruler, viewport, range);
    this.shown.textContent = `${duration(viewport.to - viewport.from)} in view`;
    this.tell(
      this.failure ||
        this.skipped ||
        (painter.sawLeftOut ? `Hatched parts are an outline. Their detail was ${LEFT_OUT}` : ""),
    );
    this.names.draw(rows.within(scroll, scroll + height));
    const [query, row, { grouping }] = [this.search.box.value, rows.marked?.id ?? "", rows];
    save({ view: viewport.goal, range, slice: this.sliceNumbers, query, row, grouping });
    // What the canvas shows, for tests and other tools that cannot look at it.
    Object.assign(this.canvas.dataset, { from: viewport.from, to: viewport.to, arrows });
    const awaitsCounters = this.series?.some((series) => series.reading > 0) ?? true;
    const isBusy = this.isDue || this.awaitsPath || awaitsCounters || trace.isReading;
    this.element.setAttribute("aria-busy", `${isBusy}`);
  }

  private tell(message: string) {
    if (this.status.title !== message) fill(this.status, withCode(message)).title = message;
  }

  private under({ clientX, clientY }: MouseEvent) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return under(this.viewport, this.rows, clientX - left, clientY - top + this.scroll);
  }

  hover(event?: MouseEvent) {
    const slice = event && describe(this.trace, event, this.under(event));
    if (!event) tooltip.hide();
    if (slice || this.hovered) this.redraw();
    this.hovered = slice;
    this.canvas.style.cursor = slice ? "pointer" : "";
  }

  /** `event` is undefined for a click on the ruler. */
  click(time: number, event?: MouseEvent) {
    const [{ range }, target] = [this, event && this.under(event)];
    this.clickedRange = range && range[0] <= time && time <= range[1] ? range : undefined;
    if (!target?.block) return this.clear();
    // The panel may open over the slice.
    this.choose(this.trace.read(target.block).then(target.nearest), (slice) =>
      this.scrollTo(slice),
    );
  }

  /** The second click of a double-click. */
  zoomToClicked() {
    if (this.clickedRange) {
      this.markRange(...this.clickedRange);
      this.showStatistics();
    }
    void this.choice.then(() => this.frameSelection());
  }

  /** Selects a slice once it is read, and then lets `steer` bring it into view. */
  choose(
    coming: Promise<Slice | undefined>,
    steer: (slice: Slice) => void,
    orElse = () => this.clear(),
  ) {
    const turn = ++this.turn;
    this.panel.setAttribute("aria-busy", "true");
    this.choice = coming.then(
      (slice) => {
        if (turn !== this.turn) return;
        if (!slice) return orElse();
        this.select(slice, undefined, slicePanel(this.app, slice));
        steer(slice);
      },
      (error) => {
        if (turn === this.turn) this.select(undefined, undefined, notice("note", reason(error)));
      },
    );
  }

  private select(slice: Slice | undefined, range: Range | undefined, about?: Child) {
    this.turn++;
    [this.selected, this.range, this.skipped] = [slice, range, ""];
    this.sliceNumbers = slice && numbersOf(slice);
    fill(this.panel, about ?? help()).classList.toggle("open", about !== undefined);
    this.panel.removeAttribute("aria-busy");
    // With the focus, the arrow keys scroll it.
    this.panel.querySelectorAll<HTMLElement>(".sections").forEach((it) => (it.tabIndex = 0));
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

  scrollTo(place: Place) {
    this.rows.reveal(place.track);
    const [own, room] = [this.rows.of(place), this.scroller.clientHeight];
    const isInView = !own || (own.top >= this.scroll && own.top + own.height <= this.scroll + room);
    this.draw(isInView ? this.scroll : own.top - room / 2);
  }

  /** Shows a slice with its surroundings, and the other end of its call's arrow if that is near. */
  readonly focus = (slice: Slice) => {
    const { start, end, links } = slice;
    const partner = links.find(
      ({ relation }) => relation === Relation.EnqueuedBy || relation === Relation.Enqueues,
    );
    const time =
      partner && Math.abs(partner.time - start) < 12 * (end - start) ? partner.time : start;
    this.viewport.frame(Math.min(start, time), Math.max(end, time), 1);
    this.scrollTo(slice);
  };

  /** Moves only if the slice cannot be made out where the view is. */
  private readonly keepInView = (slice: Slice) => {
    const { from, to, scale } = this.viewport;
    const [ns, middle] = [slice.end - slice.start, (slice.start + slice.end) / 2];
    if (ns * scale < 3 && ns > 0) this.viewport.frame(slice.start, slice.end, 10);
    else if (slice.end < from || slice.start > to) {
      this.viewport.show(middle - (to - from) / 2, middle + (to - from) / 2);
    }
    this.scrollTo(slice);
  };

  /** Goes to the next or previous slice of the selected one's row. */
  step(by: Step) {
    const { selected } = this;
    if (!selected) return;
    this.rows.reveal(selected.track);
    const { tracks = [], only = () => true } = this.rows.of(selected)?.row ?? {};
    const alike = tracks.filter((track) => track.kind === selected.track.kind);
    this.goTo(new Sequence(this.trace, alike, only).beyond(selected, by), "slices");
  }

  private nextMatch(step: Step) {
    const origin = this.selected ?? (step > 0 ? this.viewport.from : this.viewport.to);
    const sequence = this.search.current?.sequence;
    if (sequence) this.goTo(sequence.around(origin, step), "matches");
  }

  private goTo(coming: Promise<Found>, things: string) {
    let message = "";
    const slice = coming.then(({ slice, skipped }) => {
      if (skipped) message = `Skipped ${count(skipped)} ${things} that were ${LEFT_OUT}`;
      return slice ?? this.selected;
    });
    const orElse = () =>
      this.select(undefined, undefined, message ? notice("note", message) : undefined);
    const steer = (slice: Slice) => {
      this.skipped = message;
      this.keepInView(slice);
    };
    this.choose(slice, steer, orElse);
  }
}
