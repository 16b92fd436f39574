// The answer first: where the time went. Then the leading rows of every other view.

import type { App } from "../app";
import { isLeftOut, LEFT_OUT } from "../data/pieces";
import type { DeviceRow, KernelRow } from "../data/types";
import { type Child, div, h, later, link, span } from "../dom";
import { knownSum, sum } from "../numbers";
import { atLeast, bytes, count, counted, duration, share, words } from "../units";
import {
  card,
  hostParts,
  legend,
  nothing,
  notice,
  stackedBar,
  tiles,
  withCode,
} from "../widgets/parts";
import { figure, table, text } from "../widgets/table";
import { findingLine } from "./findings";
import { activityTable } from "./host";
import { kernelTable } from "./kernels";
import { siteTable } from "./sites";
import { callTable, rangeTable, transferTable } from "./tables";

const ROWS = 5;

function leftOut({ trace }: App): Child {
  const { all, sketched } = trace.events();
  if (sketched > 0) {
    const what = `The timeline has ${count(sketched)} of ${count(all)} events only in outline`;
    return notice("note", `${what}; the tables count them all. Their detail was ${LEFT_OUT}`);
  }
  const calls = trace.tracks().flatMap((track) => (track.kind === "calls" ? track.blocks : []));
  const bare = sum(calls, (block) => (isLeftOut(`details/${block.id}`) ? block.piece.count : 0));
  return bare > 0 && notice("note", `The arguments of ${counted(bare, "call")} were ${LEFT_OUT}`);
}

function devices(app: App): Child {
  const { devices, processes } = app.trace.summary;
  if (devices.length === 0) return nothing("The program enqueued no command on any device.");
  const name = (row: DeviceRow) =>
    `${row.parent ? "└ " : ""}${row.board_name ?? row.name ?? row.id}`;
  const busy = (row: DeviceRow) => (row.busy_ns === null ? null : row.busy_ns / row.wall_ns);
  const idle = (ns: number | null, { longest_idle_start_ns: start, ...who }: DeviceRow) =>
    ns === null || start === null
      ? span("muted", "–")
      : link(duration(ns), () => app.timeline().showRange(who, start, start + ns));
  const columns = [
    text("Device", name),
    processes.length > 1 &&
      (devices.every((row) => row.rank !== null)
        ? figure<DeviceRow>("Rank", (row) => row.rank, String)
        : figure<DeviceRow>("Process", (row) => row.pid, String)),
    figure(
      "Busy",
      busy,
      (_, row) => atLeast(row.timed, row.commands) + share(row.busy_ns, row.wall_ns),
    ),
    figure<DeviceRow>("Commands", (row) => row.commands, count),
    figure("Longest gap", (row) => row.longest_idle_ns, idle),
  ];
  return table(devices, columns, { limit: ROWS, open: (row) => app.timeline().showDevice(row) });
}

function kernelTime(kernels: KernelRow[]): string {
  const bound = atLeast(
    sum(kernels, (row) => row.timed),
    sum(kernels, (row) => row.count),
  );
  const ns = knownSum(kernels, (row) => row.total_ns);
  return (kernels.some((row) => row.estimated) ? "≈ " : bound) + duration(ns);
}

export function overview(app: App): Child {
  const { trace } = app;
  const { summary } = trace;
  const warnings = summary.incompleteness
    .slice(0, ROWS)
    .map((note) => notice("warning", `${note}.`));
  if (summary.empty) {
    const why = h("p", {}, `Why: ${summary.empty.message}.`);
    return [card("Where the time went", null, h("h1", {}, "Nothing was recorded."), why), warnings];
  }
  const all = (route: string, label: string) => link(`${label} →`, () => app.go(route));
  const parts = hostParts(summary.host_time).sort((a, b) => b.ns - a.ns);
  const several = summary.processes.length > 1;
  const findings = trace
    .findings()
    .then(({ findings }) =>
      findings.length === 0
        ? nothing("No rule found anything.")
        : findings.slice(0, 4).map((finding) => findingLine(app, finding)),
    );
  const { steady_state: steady, host_profile: profile } = summary;
  const failure = summary.failures.at(0);
  const sites = summary.call_sites.filter((site) => site.commands > 0);
  return [
    failure &&
      card(
        failure.kind === "hang" ? "Why it hangs" : "Why it crashed",
        all("findings", "All findings"),
        h("h1", {}, withCode(summary.headline)),
        failure.detail.length > 0 && h("pre", { class: "chain" }, failure.detail.join("\n")),
        h("p", {}, span("strong", "Fix: "), withCode(`${failure.fix}.`)),
      ),
    card(
      "Where the time went",
      all("timeline", "Timeline"),
      !failure && h("h1", {}, summary.headline),
      stackedBar(parts),
      legend(parts),
      steady &&
        h(
          "p",
          {},
          `${summary.steady} `,
          link("Show it →", () => {
            const { piece } = trace.processes[0];
            app
              .timeline()
              .showRange(piece, piece.origin_ns + steady.from_ns, piece.origin_ns + steady.to_ns);
          }),
        ),
      several &&
        h(
          "p",
          { class: "muted" },
          `Summed over ${count(summary.processes.length)} processes. `,
          summary.verdict && `${words(summary.verdict)}.`,
          " ",
          all("processes", "Processes"),
        ),
    ),
    warnings,
    summary.incompleteness.length > ROWS &&
      notice("warning", "`clscope report --all` lists more that is incomplete."),
    tiles(
      ["Wall time", duration(summary.wall_ns)],
      ["Kernel time", kernelTime(summary.kernels)],
      ["OpenCL calls", count(sum(summary.calls, (row) => row.count))],
      ["Commands", count(summary.commands.count)],
      ["Transferred", bytes(knownSum(summary.transfers, (row) => row.bytes))],
      ["Peak device memory", bytes(summary.peak_memory_bytes)],
    ),
    div(
      "columns",
      div(
        "pile",
        card("Kernels", all("kernels", "All kernels"), kernelTable(app, ROWS)),
        card("Transfers", all("transfers", "All transfers"), transferTable(app, true)),
      ),
      card("Findings", all("findings", "All findings"), later(findings)),
      profile &&
        card(
          "Host",
          all("host", "Flame graph"),
          activityTable(app, profile.idle, profile.idle_ns, ROWS),
        ),
      card("Devices", null, devices(app)),
      card("Calls", all("calls", "All calls"), callTable(app, ROWS)),
      summary.ranges.length > 0 &&
        card("Ranges", all("ranges", "All ranges"), rangeTable(app, ROWS)),
      sites.length > 0 &&
        card("Call sites", all("sites", "Flame graph"), siteTable(app, sites, ROWS)),
    ),
    summary.caveats.map((note) => notice("note", `${note}.`)),
    leftOut(app),
  ];
}
