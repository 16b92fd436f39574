// What the panel under the timeline says of a slice, and when nothing is selected.

import type { App } from "../app";
import { isLeftOut, LEFT_OUT } from "../data/pieces";
import { type Label, troubleWords } from "../data/labels";
import type { Detail, Trace } from "../data/trace";
import { type Link, type Place, Relation, type Slice, type Track } from "../data/tracks";
import { type Child, div, h, later, link, span } from "../dom";
import { bandwidth, bytes, count, duration, moment, words } from "../units";
import { fields, named, nothing, notice, stackList } from "../widgets/parts";
import { HELP } from "./input";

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

/** Such as "Kernel, failed". */
export function kindWords(label: Label | undefined, track: Track["kind"]): string {
  const kind = label?.kind === "kernel" && track === "commands" ? "Kernel" : KINDS[track];
  return label?.trouble ? `${kind}, ${troubleWords(label)}` : kind;
}

export const section = (title: string, ...body: Child[]) =>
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
function outcome(
  { labels, summary }: Trace,
  slice: Slice,
  detail: Detail,
  called: number,
): [string, Child][] {
  const { status, outcome, command_status, bytes: size } = detail;
  if (slice.track.kind === "calls") {
    return [
      ["Status", span(status === "CL_SUCCESS" ? "" : "bad", status ?? "none")],
      ["Result", detail.result],
      ["Command", outcome !== "timed" && outcome && `${words(outcome)} ${command_status ?? ""}`],
    ];
  }
  const { trouble, other } = labels[slice.value];
  if (trouble) return [["Status", command_status && span("bad", command_status)]];
  const [ns, queued] = [slice.end - slice.start, called + detail.queued];
  const copies = summary.other_commands.find((row) => row.kind === other)?.has_bandwidth ?? true;
  const speed = copies && size !== null && ns > 0 ? ` at ${bandwidth((1e9 * size) / ns)}` : "";
  return [
    [copies ? "Moved" : "Size", size !== null && bytes(size) + speed],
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
    ? "No stack is recorded for this kind of call."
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

function times({ track, start, end }: Slice, label?: Label): [string, Child][] {
  const [at, ns] = [moment(start), moment(end - start)];
  if (track.kind === "commands" && label?.trouble === "failed") {
    return [
      ["Enqueued", at],
      ["Duration", "unknown, because it failed"],
    ];
  }
  if (label?.trouble !== "unfinished")
    return [
      ["Start", at],
      ["Duration", ns],
    ];
  if (track.kind !== "commands") {
    return [
      ["Start", at],
      [
        "Duration",
        `${ns}, and it ${track.kind === "calls" ? "never returned" : "was never closed"}`,
      ],
    ];
  }
  if (end === start)
    return [
      ["Enqueued", at],
      ["Duration", "unknown: it was still behind other commands at the end"],
    ];
  return [
    ["Earliest start", at],
    [
      "Duration",
      `unknown: it had not finished ${duration(end - start)} later, when the recording ended`,
    ],
  ];
}

export function slicePanel(app: App, slice: Slice): Child {
  const { trace } = app;
  const { track, start, value } = slice;
  const label = track.kind === "memory" ? undefined : trace.labels[value];
  const caller = slice.links.find((other) => other.relation === Relation.EnqueuedBy);
  const call = track.kind === "calls" ? { ...slice, time: start } : caller;
  const isMissing = call && isLeftOut(`details/${trace.blockOf(call).id}`);
  const detail = call && !isMissing ? trace.detail(call) : undefined;
  const facts: [string, Child][] = [
    ...times(slice, label),
    ["Process", trace.processes.length > 1 && track.process.name],
    ...where(slice),
  ];
  const related = links(app, slice);
  const list = div("", fields([...facts, ...related]));
  const hasStacks = trace.summary.call_sites.length > 0;
  const rest = detail?.then((detail) => {
    list.replaceChildren(
      fields([...facts, ...outcome(trace, slice, detail, call?.time ?? 0), ...related]),
    );
    return callSections(detail, hasStacks);
  });
  const kernel = label?.kernel_row;
  return [
    div(
      "panel-head",
      h("h2", {}, label ? named(label.colour, label.text) : `${bytes(value)} in use`),
      span("muted", kindWords(label, track.kind)),
      typeof kernel === "number" &&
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
