// The program's own lines, by what they cost.

import type { App } from "../app";
import { kernelColour } from "../colours";
import type { CallSite, DeviceStack, Frame } from "../data/types";
import { type Child, h, span } from "../dom";
import { atLeast, bytes, count, duration } from "../units";
import { flameGraph, frameStep, type Path } from "../widgets/flame";
import { card, frameName, framePlace, nothing } from "../widgets/parts";
import { figure, table, text } from "../widgets/table";

/** With a `limit`, only the main columns, and at first only that many rows. */
export function siteTable(app: App, sites: CallSite[], limit?: number): Child {
  const { summary, kernelNames } = app.trace;
  const [full, byName] = [limit === undefined, commandColour(app)];
  const colour = ({ kernel, name }: CallSite) =>
    kernel === null ? byName(name) : kernelColour(kernel);
  const bound = (row: CallSite) => (row.estimated ? "≈ " : atLeast(row.timed, row.commands));
  const line = ({ site }: CallSite) =>
    h(
      "span",
      { class: "clip", title: site.file ?? false },
      h("code", {}, framePlace(site)),
      span("muted", ` ${frameName(site)}`),
    );
  const orNone = (show: (value: number) => string) => (value: number | null) =>
    value ? show(value) : span("muted", "–");
  return table<CallSite>(
    sites,
    [
      text("Line", (row) => framePlace(row.site), line),
      text("Kernel or function", ({ kernel, name }) =>
        kernel === null ? name : kernelNames[kernel],
      ),
      figure(
        "Device time",
        (row) => row.total_ns,
        (ns, row) => (row.commands ? bound(row) + duration(ns) : span("muted", "–")),
        colour,
      ),
      full && figure("In the call", (row) => row.host_ns, duration),
      figure("Count", (row) => row.count, count),
      full && figure("Allocated", (row) => row.allocated_bytes, orNone(bytes)),
      full && figure("Errors", (row) => row.errors, orNone(count)),
    ],
    {
      sort: "Device time",
      limit,
      filter: full && ((row) => row.site.file ?? ""),
      open: (row) => app.timeline().find(`site:${summary.call_sites.indexOf(row) + 1}`),
    },
  );
}

/** The colour that the timeline gives a kernel, or the command of a function. */
function commandColour({ trace }: App) {
  return (name: string) =>
    trace.stepColour({ kind: name.startsWith("clEnqueue") ? "command" : "kernel", name });
}

function path(app: App, { stack, name, total_ns, count }: DeviceStack): Path {
  // A library without symbols is one box, however many frames it has.
  const repeats = (frame: Frame, i: number) =>
    frame.function === null &&
    stack[i + 1]?.function === null &&
    stack[i + 1].module === frame.module;
  const callers = stack.filter((frame, i) => !repeats(frame, i)).map(frameStep);
  const tip = { name, place: "", colour: commandColour(app)(name) };
  return { steps: [...callers.reverse(), tip], ns: total_ns, count };
}

export function sites(app: App): Child {
  const { call_sites, device_stacks } = app.trace.summary;
  if (call_sites.length + device_stacks.length === 0) {
    return card(
      "Call sites",
      null,
      nothing(
        "This trace has no call stacks. Record with `clscope run --stacks` to see which line of the program each command came from.",
      ),
    );
  }
  const timed = device_stacks.filter((stack) => stack.total_ns > 0);
  return [
    timed.length > 0 &&
      card(
        "Flame graph",
        `${timed.some((it) => it.timed < it.count) ? "estimated " : ""}device time by stack; click a frame to zoom`,
        flameGraph(
          "All device time",
          "command",
          timed.map((stack) => path(app, stack)),
        ),
      ),
    card("Call sites", "click a row to find its calls on the timeline", siteTable(app, call_sites)),
  ];
}
