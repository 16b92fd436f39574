// Where the links of other views lead on the timeline. Each first drops what an earlier one showed.

import type { Navigation } from "../app";
import { sliceNear } from "../data/queries";
import type { Trace } from "../data/trace";
import type { Place } from "../data/tracks";
import type { DeviceRow, Finding, ProcessRow, Who } from "../data/types";
import { deviceId, processId } from "./rows";
import type { TimelineView } from "./view";

export class Links implements Navigation {
  constructor(
    private readonly trace: Trace,
    private readonly view: TimelineView,
  ) {}

  frameSelection() {
    this.view.frameSelection();
  }

  find(query: string) {
    const { viewport, search } = this.view;
    this.view.reset();
    search.set(query);
    const during = search.current?.during;
    if (during) viewport.frame(...during, 0.05);
    else viewport.show(0, viewport.end);
    search.box.focus();
  }

  /** `from` and `to` are shown if the slice itself is not in the file. */
  showPlace(place: Place, from: number, to: number) {
    const { view, trace } = this;
    view.reset();
    if (trace.blockOf(place).leftOut) {
      view.viewport.frame(from, to, 20);
      view.scrollTo(place);
    }
    view.choose(trace.slice(place), view.focus);
  }

  /** Times are on the process's own clock. */
  showRange(who: Who, startNs: number, endNs: number) {
    const [view, process] = [this.view, this.trace.processAt(who, startNs)];
    if (!process) return;
    const [from, to] = [startNs - process.piece.origin_ns, endNs - process.piece.origin_ns];
    view.reset();
    view.markRange(from, to);
    view.showStatistics();
    view.viewport.frame(from, to, 0.3);
    view.scrollTo({ track: process.tracks[0], index: 0 });
  }

  /** Selects the call that spans these times, or else the times themselves. */
  showCall(first: Finding["first"]) {
    const { tid, start_ns, end_ns } = first;
    const process = this.trace.processAt(first, start_ns);
    const start = start_ns - (process?.piece.origin_ns ?? 0);
    // On a host that has been up for over 104 days, a number no longer holds every nanosecond.
    const [ns, slack] = [end_ns - start_ns, Math.floor(end_ns * Number.EPSILON * 2)];
    const near = (a: number, b: number) => Math.abs(a - b) <= slack;
    const blocks = (process?.tracks ?? [])
      .filter((track) => track.kind === "calls" && track.piece.tid === tid)
      .flatMap((track) => track.within(start - slack, start + slack))
      .filter((block) => !block.leftOut);
    const find = () =>
      blocks
        .map((block) => sliceNear(block, start + ns / 2, slack))
        .find((call) => call && near(call.start, start) && near(call.end - call.start, ns));
    const call = Promise.all(blocks.map((block) => this.trace.read(block))).then(find, find);
    this.view.reset();
    this.view.choose(call, this.view.focus, () => this.showRange(first, start_ns, end_ns));
  }

  showProcess({ pid, host, start_ns, end_ns }: ProcessRow) {
    const own = this.trace.processes.find(
      ({ piece }) => piece.pid === pid && piece.host === host && piece.end_ns > start_ns,
    );
    if (!own) return;
    this.view.reset();
    this.view.viewport.frame(start_ns - own.piece.origin_ns, end_ns - own.piece.origin_ns, 0.05);
    this.view.markRow(processId(own));
  }

  showDevice({ pid, rank, id }: DeviceRow) {
    const own = this.trace.processes.find(
      ({ piece }) =>
        piece.pid === pid && piece.rank === rank && piece.devices.some((it) => it.id === id),
    );
    this.view.reset();
    this.view.viewport.show(0, this.view.viewport.end);
    if (own) this.view.markRow(deviceId(own, id));
  }
}
