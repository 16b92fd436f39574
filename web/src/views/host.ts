// The functions that took the host's time, from its samples.

import type { App } from "../app";
import { COLOURS } from "../colours";
import { named } from "../data/search";
import type { HostActivity, HostFunction } from "../data/types";
import type { Child } from "../dom";
import { duration, share } from "../units";
import { card, frameName, framePlace } from "../widgets/parts";
import { sampledFlame } from "../widgets/samples";
import { figure, table, text } from "../widgets/table";

const STATES = {
  running: "running",
  sleeping: "sleeping",
  io: "waiting for I/O",
  lock: "waiting for a lock or a thread",
  child: "waiting for a child process",
};

/** Links each row to the timeline's samples that are named after its function, if there are any. */
function toSamples<Row>(app: App, nameOf: (row: Row) => string | undefined) {
  const sampled = app.trace.labels.filter(({ kind }) => kind === "running" || kind === "waiting");
  const kinds = new Map(sampled.map(({ name, kind }) => [name, kind]));
  return {
    opens: (row: Row) => kinds.has(nameOf(row) ?? ""),
    open: (row: Row) => app.timeline().find(named(nameOf(row)!, kinds.get(nameOf(row)!)!)),
  };
}

function sampleName({ site, callee, state }: HostActivity): string | undefined {
  const frame = callee ?? site;
  return frame ? frameName(frame) + (state === "running" ? "" : `, ${STATES[state]}`) : undefined;
}

/** Shares are of `whole`. */
export function activityTable(app: App, rows: HostActivity[], whole: number, limit: number): Child {
  const place = ({ site }: HostActivity) =>
    site ? `${frameName(site)} (${framePlace(site)})` : "unknown code";
  const colour = (row: HostActivity) =>
    row.state === "running" ? COLOURS.running : COLOURS.waiting;
  return table<HostActivity>(
    rows,
    [
      text("The program's own code", place),
      figure("Time", (row) => row.wall_ns, duration, colour),
      figure(
        "Share",
        (row) => row.wall_ns,
        (ns) => share(ns, whole),
      ),
      text("State", (row) => STATES[row.state]),
      text("Mostly in", ({ callee }) => (callee ? frameName(callee) : "")),
    ],
    { sort: "Time", limit, ...toSamples(app, sampleName) },
  );
}

export function host(app: App): Child {
  const { trace } = app;
  const { idle, idle_ns, knows_idleness, functions } = trace.summary.host_profile!;
  const place = ({ file, module, line }: HostFunction) =>
    ((file ?? module)?.split("/").pop() ?? "") + (line ? `:${line}` : "");
  const list = table<HostFunction>(
    functions,
    [
      text("Function", (row) => row.function ?? "code without symbols"),
      text("Place", place),
      figure(
        "Self",
        (row) => row.self_ns,
        duration,
        () => COLOURS.running,
      ),
      figure("Total", (row) => row.total_ns, duration),
    ],
    {
      sort: "Self",
      filter: (row) => row.file ?? "",
      ...toSamples<HostFunction>(app, (row) => row.function ?? undefined),
    },
  );
  return [
    card(
      knows_idleness ? "While no device was busy" : "Outside OpenCL",
      null,
      activityTable(app, idle, idle_ns, 8),
    ),
    card(
      "Flame graph",
      "the whole run; select a range on the timeline for a part of it",
      sampledFlame(trace, [0, Infinity]),
    ),
    card("Functions", "summed over threads", list),
  ];
}
