// A flame graph of the host's samples in a span of time.

import { COLOURS } from "../colours";
import type { Trace } from "../data/trace";
import type { HostPiece } from "../data/types";
import { type Child, div, fill, h, later } from "../dom";
import { flameGraph, frameStep, type Path, type Step } from "./flame";
import { nothing } from "./parts";

type Span = [from: number, to: number];

function paths(trace: Trace, piece: HostPiece, [from, to]: Span, idleOnly: boolean): Path[] {
  // One box stands for a function, whichever of its lines was running.
  const frames = piece.frames.map((frame) => frameStep({ ...frame, line: null }));
  const steps = ({ frames: positions, call, waits }: HostPiece["stacks"][0]): Step[] => {
    const name = call ?? waits;
    const tip = name ? [{ name, place: "", colour: call ? COLOURS.enqueue : COLOURS.waiting }] : [];
    return [...positions.map((position) => frames[position]), ...tip];
  };
  const found = new Map<number, Path>();
  for (const own of piece.processes) {
    const start = own.start_ns - (trace.processAt(own, own.start_ns)?.piece.origin_ns ?? 0);
    own.stacks.forEach((stack, i) => {
      const time = start + 1000 * own.times_us[i];
      if (time < from || time >= to || (idleOnly && !own.is_idle[i])) return;
      const path = found.get(stack) ?? { steps: steps(piece.stacks[stack]), ns: 0, count: 0 };
      path.ns += 1000 * own.weights_us[i];
      path.count++;
      found.set(stack, path);
    });
  }
  return [...found.values()];
}

export function sampledFlame(trace: Trace, span: Span): Child {
  const draw = (piece: HostPiece) => {
    const [graph, idleOnly] = [div(""), h("input", { type: "checkbox" })];
    const show = () => {
      const all = paths(trace, piece, span, idleOnly.checked);
      fill(
        graph,
        all.length ? flameGraph("All threads", "sample", all) : nothing("No sample is here."),
      );
    };
    idleOnly.onchange = show;
    show();
    const knows = trace.summary.host_profile?.knows_idleness;
    return [
      knows && h("label", { class: "muted" }, idleOnly, " Only while no device was busy"),
      graph,
    ];
  };
  return later(trace.piece<HostPiece>("host").then(draw));
}
