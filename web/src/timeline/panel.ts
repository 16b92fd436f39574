// What the panel under the timeline says of a slice, of a range, and of nothing.

import type { App } from "../app";
import { isLeftOut, LEFT_OUT } from "../data/pieces";
import { type Statistic, statistics } from "../data/queries";
import type { Detail } from "../data/trace";
import { type Link, type Place, Relation, type Slice } from "../data/tracks";
import { type Child, div, h, later, link, span } from "../dom";
import { bandwidth, bytes, count, duration, moment, share, words } from "../units";
import { fields, named, nothing, notice, stackList } from "../widgets/parts";
import { sampledFlame } from "../widgets/samples";
import { coloured, figure, table, text } from "../widgets/table";
import { HELP } from "./input";
import type { Range } from "./viewport";

const KINDS = {
  calls: "Call",
  commands: "Command",
  ranges: "Marker",
  memory: "Memory",
  samples: "Sampled function",
  path: "Step of the critical path",
};
const RELATIONS = ["Enqueued by", "Its command", "Waited for", "Awaited by"];
const MOST_LINKS = 12;

const section = (title: string, ...body: Child[]) =>
  h("section", { "aria-label": title }, h("h3", {}, title), body);

export function help(): Child {
  return div(
    "help muted",
    HELP.map(([keys, effect]) => span("", h("kbd", {}, keys), ` ${effect}`)),
  );
}

function where({ track }: Place): [string, Child][] {
  const { process, piece } = track;
  const queue = piece.queue === undefined ? undefined : process.piece.queues.at(piece.queue);
  return [
    [
      "Thread",
      Boolean(piece.tid) && `${piece.tid} ${process.piece.thread_names[piece.tid ?? 0] ?? ""}`,
    ],
    ["Queue", queue && `${queue.id} on ${queue.device ?? "an unknown device"}`],
  ];
}

function links(app: App, slice: Slice): [string, Child][] {
  const { trace } = app;
  const one = (other: Link) => {
    if (trace.blockOf(other).leftOut)
      return div("muted", `a slice at ${duration(other.time)} that is not in this file`);
    const open = () => app.timeline().showPlace(other, other.time, other.time);
    return later(
      trace.slice(other).then(({ value }) => link(trace.labels[value].text, open)),
      "",
    );
  };
  return RELATIONS.map((title, relation: Relation) => {
    const own = slice.links.filter((other) => other.relation === relation);
    const more = own.length > MOST_LINKS && `and ${count(own.length - MOST_LINKS)} more`;
    return [title, own.length > 0 && [own.slice(0, MOST_LINKS).map(one), more]];
  });
}

/** What only the call's record can tell. `called` is when that call began. */
function outcome(slice: Slice, detail: Detail, called: number): [string, Child][] {
  const { status, outcome, command_status, bytes: size } = detail;
  if (slice.track.kind === "calls") {
    return [
      ["Status", span(status === "CL_SUCCESS" ? "" : "bad", status ?? "none")],
      ["Result", detail.result],
      ["Command", outcome !== "timed" && outcome && `${words(outcome)} ${command_status ?? ""}`],
    ];
  }
  const [ns, queued] = [slice.end - slice.start, called + detail.queued];
  return [
    ["Moved", size !== null && bytes(size) + (ns > 0 ? ` at ${bandwidth((1e9 * size) / ns)}` : "")],
    [
      "Before it ran",
      `${duration(detail.submitted)} queued, ${duration(slice.start - queued - detail.submitted)} submitted`,
    ],
  ];
}

function callSections(
  { arguments: given, kernel_arguments, stack }: Detail,
  hasStacks: boolean,
): Child {
  const none = hasStacks
    ? "No stack is kept for this call."
    : "Record with `clscope run --stacks` to see it.";
  return [
    kernel_arguments.length > 0 &&
      section(
        "Kernel arguments",
        div("values", fields(kernel_arguments.map((value, i) => [`${i}`, value]))),
      ),
    section("Arguments", div("values", fields(given))),
    section("Stack", stack ? stackList(stack) : nothing(none)),
  ];
}

export function slicePanel(app: App, slice: Slice): Child {
  const { trace } = app;
  const { track, start, end, value } = slice;
  const label = track.kind === "memory" ? undefined : trace.labels[value];
  const caller = slice.links.find((other) => other.relation === Relation.EnqueuedBy);
  const call = track.kind === "calls" ? { ...slice, time: start } : caller;
  const isMissing = call && isLeftOut(`details/${trace.blockOf(call).id}`);
  const detail = call && !isMissing ? trace.detail(call) : undefined;
  const facts: [string, Child][] = [
    ["Start", moment(start)],
    [
      "Duration",
      moment(end - start) + (label?.kind === "unfinished" ? ", and it never returned" : ""),
    ],
    ["Process", trace.processes.length > 1 && track.process.name],
    ...where(slice),
  ];
  const related = links(app, slice);
  const list = div("", fields([...facts, ...related]));
  const hasStacks = trace.summary.call_sites.length > 0;
  const rest = detail?.then((detail) => {
    list.replaceChildren(
      fields([...facts, ...outcome(slice, detail, call?.time ?? 0), ...related]),
    );
    return callSections(detail, hasStacks);
  });
  const kernel = label?.kernel;
  return [
    div(
      "panel-head",
      h("h2", {}, label ? named(label.colour, label.text) : `${bytes(value)} in use`),
      span("muted", label?.kind === "kernel" && track.holdsEvents ? "Kernel" : KINDS[track.kind]),
      kernel !== undefined &&
        link("All its launches and its source →", () => app.go(`kernels/${kernel}`)),
    ),
    div(
      "sections",
      section("When and where", list),
      rest && later(rest),
      isMissing && notice("note", `The arguments and the stack were ${LEFT_OUT}`),
    ),
  ];
}

export function rangePanel(app: App, [from, to]: Range): Child {
  const { labels } = app.trace;
  const colour = (row: Statistic) => labels[row.label].colour;
  const name = (row: Statistic) => labels[row.label].text;
  const kind = (row: Statistic) =>
    ["kernel", "failed"].includes(labels[row.label].kind)
      ? words(labels[row.label].kind)
      : KINDS[row.kind];
  const body = statistics(app.trace, from, to).then(({ rows, estimated }) => {
    const about = (text: string) => (estimated ? `≈ ${text}` : text);
    const list = table<Statistic>(
      rows,
      [
        coloured("Name", name, colour),
        text("Kind", kind),
        figure(
          "Time in range",
          (row) => row.total,
          (ns) => about(duration(ns)),
          colour,
        ),
        figure(
          "Of range",
          (row) => row.total,
          (ns) => about(share(ns, to - from)),
        ),
        figure(
          "Count",
          (row) => Math.round(row.count),
          (number) => about(count(number)),
        ),
        figure(
          "Shortest",
          (row) => row.shortest,
          (ns) => about(duration(ns)),
        ),
        figure(
          "Longest",
          (row) => row.longest,
          (ns) => about(duration(ns)),
        ),
      ],
      { sort: "Time in range", open: (row) => app.timeline().findName(name(row)) },
    );
    return [
      estimated &&
        notice("note", `These are estimates: detail at the range's ends was ${LEFT_OUT}`),
      rows.length > 0 ? list : nothing("Nothing happened in OpenCL here."),
    ];
  });
  return [
    div(
      "panel-head",
      h("h2", {}, `Range of ${duration(to - from)}`),
      span("muted", `${moment(from)} to ${moment(to)}, summed over all threads and queues`),
      link("Zoom to it", () => app.timeline().frameSelection()),
    ),
    app.trace.summary.host_profile &&
      div("sections one", section("Host's stacks", sampledFlame(app.trace, [from, to]))),
    later(body, "sections one"),
  ];
}
