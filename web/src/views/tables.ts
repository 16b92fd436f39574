// Transfers, calls, marker ranges and memory.

import type { App } from "../app";
import { COLOURS, softColour } from "../colours";
import { isCall, named } from "../data/search";
import type { RangeRow, Summary, Totals } from "../data/types";
import { type Child, span } from "../dom";
import { most, sum } from "../numbers";
import { atLeast, bandwidth, bytes, count, duration, moment, words } from "../units";
import { card, nothing, tiles } from "../widgets/parts";
import { coloured, figure, table, text } from "../widgets/table";

type Commands = Totals & { name: string; colour: string; kind: string; has_bandwidth: boolean };

function commandTable(app: App, title: string, rows: Commands[], brief: boolean) {
  const size = (value: number | null) => (value === null ? span("muted", "–") : bytes(value));
  const speed = ({ timed_bytes, total_ns, has_bandwidth }: Commands) =>
    has_bandwidth && timed_bytes && total_ns ? (1e9 * timed_bytes) / total_ns : null;
  return table<Commands>(
    rows,
    [
      coloured(
        title,
        (row) => row.name,
        (row) => row.colour,
      ),
      figure(
        "Time",
        (row) => row.total_ns,
        (ns, row) => atLeast(row.timed, row.count) + duration(ns),
        (row) => row.colour,
      ),
      figure("Count", (row) => row.count, count),
      figure("Bytes", (row) => row.bytes, size),
      !brief && figure("Mean size", (row) => row.bytes && row.bytes / row.count, size),
      figure("Bandwidth", speed, (value, row) =>
        row.has_bandwidth ? bandwidth(value) : size(null),
      ),
    ],
    { sort: "Time", open: (row) => app.timeline().find(`kind:${row.kind}`) },
  );
}

export function transferTable(app: App, brief: boolean): Child {
  const rows = app.trace.summary.transfers.map((row) => ({
    ...row,
    name: words(row.direction),
    colour: COLOURS[row.direction],
    kind: row.direction,
    has_bandwidth: true,
  }));
  if (rows.length === 0) return nothing("The program enqueued no read, write or copy.");
  return commandTable(app, "Direction", rows, brief);
}

export function transfers(app: App): Child {
  const others = app.trace.summary.other_commands.map((row) => ({
    ...row,
    name: words(row.kind),
    colour: COLOURS.command,
  }));
  return [
    card("Transfers", "click a row to find it on the timeline", transferTable(app, false)),
    others.length > 0 && card("Other commands", null, commandTable(app, "Kind", others, false)),
  ];
}

/** With a `limit`, only that many rows and the main columns. */
export function callTable(app: App, limit?: number): Child {
  const { labels, summary } = app.trace;
  const kinds = new Map(
    labels
      .filter(isCall)
      .reverse()
      .map(({ name, kind }) => [name, kind]),
  );
  const kind = ({ name }: Summary["calls"][0]) => kinds.get(name) ?? "call";
  const colour = (row: Summary["calls"][0]) => COLOURS[kind(row)];
  const errors = (number: number | null) => span(number ? "bad" : "muted", count(number));
  return table<Summary["calls"][0]>(
    summary.calls.slice(0, limit),
    [
      coloured("Function", (row) => row.name, colour),
      figure("Total", (row) => row.total_ns, duration, colour),
      figure("Calls", (row) => row.count, count),
      figure("Mean", (row) => row.total_ns / row.count, duration),
      limit === undefined && figure("Errors", (row) => row.errors, errors),
    ],
    {
      sort: "Total",
      filter: limit === undefined,
      open: (row) => app.timeline().find(named(row.name, kind(row))),
    },
  );
}

export function calls(app: App): Child {
  const { errors } = app.trace.summary;
  const failures = table<Summary["errors"][0]>(
    errors,
    [
      text("Function", (row) => row.name),
      text("Status", (row) => row.status ?? "returned null"),
      text("What failed", (row) => (row.in_command ? "its command" : "the call")),
      figure("Count", (row) => row.count, count),
    ],
    {
      sort: "Count",
      name: "errors",
      open: ({ name, in_command, status }) => {
        const which = named(name, in_command ? "command_failed" : "call_failed");
        app.timeline().find(status ? `${which} status:${status}` : which);
      },
    },
  );
  return [
    errors.length > 0 && card("Errors", "click a row to find it on the timeline", failures),
    card("Calls", "click a row to find it on the timeline", callTable(app)),
  ];
}

export function rangeTable(app: App, limit?: number): Child {
  const colour = (row: RangeRow) => softColour(row.name);
  const onDevice = (ns: number | null, row: RangeRow) =>
    row.commands ? atLeast(row.timed, row.commands) + duration(ns) : span("muted", "–");
  return table<RangeRow>(
    app.trace.summary.ranges.slice(0, limit),
    [
      coloured("Range", (row) => row.name, colour),
      figure(
        "Host time",
        (row) => row.host_ns,
        (ns, row) => (row.open ? "≥ " : "") + duration(ns),
        colour,
      ),
      figure(
        "Count",
        (row) => row.count,
        (all, { open }) => count(all) + (open ? `, ${count(open)} never closed` : ""),
      ),
      figure("Device time", (row) => row.device_ns, onDevice),
      limit === undefined && figure("Commands", (row) => row.commands, count),
    ],
    {
      sort: "Host time",
      filter: limit === undefined,
      open: (row) => app.timeline().find(named(row.name, "range")),
    },
  );
}

export function ranges(app: App): Child {
  const { ranges, marks } = app.trace.summary;
  const instants = table<Summary["marks"][0]>(
    marks,
    [text("Mark", (row) => row.name), figure("Count", (row) => row.count, count)],
    { sort: "Count", filter: true, open: (row) => app.timeline().find(named(row.name, "mark")) },
  );
  return [
    ranges.length > 0 &&
      card("Ranges", "device time is that of the commands enqueued in a range", rangeTable(app)),
    marks.length > 0 && card("Marks", null, instants),
  ];
}

export function memory(app: App): Child {
  const { processes, summary } = app.trace;
  const uses = summary.processes.map((process) => process.memory);
  const rows = processes.flatMap((process) =>
    process.piece.allocations.map((life) => ({
      ...life,
      process,
      start: life.created_ns - process.piece.origin_ns,
    })),
  );
  const made = sum(uses, (use) => use.allocations);
  const lived = (ns: number | null) =>
    ns === null ? span("muted", "never released") : duration(ns);
  const objects = table(
    rows,
    [
      text("Object", (row) => row.id),
      processes.length > 1 && text("Process", (row) => row.process.name),
      figure(
        "Size",
        (row) => row.bytes,
        bytes,
        () => "var(--level)",
      ),
      figure(
        "Created at",
        (row) => row.start,
        (ns) => moment(ns ?? 0, 1000),
      ),
      figure("Lived for", (row) => row.released_ns && row.released_ns - row.created_ns, lived),
    ],
    {
      sort: "Size",
      filter: true,
      open: ({ process, call, start }) =>
        app
          .timeline()
          .showPlace({ track: process.tracks[call.track], index: call.index }, start, start),
    },
  );
  return [
    tiles(
      [
        uses.length > 1 ? "Highest peak of a process" : "Peak",
        bytes(most(uses, (use) => use.peak_bytes)),
      ],
      ["Allocations", count(made)],
      ["Never released", count(sum(uses, (use) => use.unreleased_count))],
      ["In use at the end", bytes(sum(uses, (use) => use.unreleased_bytes))],
    ),
    card(
      "Memory objects",
      rows.length < made
        ? `the largest ${count(rows.length)}`
        : "click one to see the call that created it",
      rows.length > 0 ? objects : nothing("No device memory was allocated."),
    ),
  ];
}
