// The program's own lines, by what they cost.

import type { App } from "../app";
import type { CallSite } from "../data/types";
import { type Child, h, span } from "../dom";
import { bytes, count, duration } from "../units";
import { flameGraph } from "../widgets/flame";
import { card, frameName, framePlace, nothing } from "../widgets/parts";
import { figure, table, text } from "../widgets/table";

/** With a `limit`, only that many rows and the main columns. */
export function siteTable(
  sites: CallSite[],
  limit: number | undefined,
  colour: (name: string) => string,
): Child {
  const full = limit === undefined;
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
    sites.slice(0, limit),
    [
      text("Line", (row) => framePlace(row.site), line),
      text("Kernel or function", (row) => row.name),
      figure(
        "Device time",
        (row) => row.total_ns,
        (ns, row) =>
          row.commands ? (row.estimated ? "≈ " : "") + duration(ns) : span("muted", "–"),
        (row) => colour(row.name),
      ),
      full && figure("In the call", (row) => row.host_ns, duration),
      figure("Count", (row) => row.count, count),
      full && figure("Allocated", (row) => row.allocated_bytes, orNone(bytes)),
      full && figure("Errors", (row) => row.errors, orNone(count)),
    ],
    { sort: "Device time", filter: (row) => `${row.site.file} ${row.site.function} ${row.name}` },
  );
}

/** The colour that the timeline gives a kernel, or the command of a function. */
export function commandColour({ trace }: App) {
  return (name: string) =>
    trace.stepColour({ kind: name.startsWith("clEnqueue") ? "command" : "kernel", name });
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
        "device time by stack; click a frame to zoom",
        flameGraph(timed, commandColour(app)),
      ),
    card("Call sites", null, siteTable(call_sites, undefined, commandColour(app))),
  ];
}
