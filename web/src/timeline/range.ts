// What the panel under the timeline says of a selected range.

import type { App } from "../app";
import { LEFT_OUT } from "../data/pieces";
import { type Statistic, statistics } from "../data/queries";
import { type Child, div, h, later, link, span } from "../dom";
import { sum } from "../numbers";
import { count, counted, duration, moment, share } from "../units";
import { nothing, notice } from "../widgets/parts";
import { sampledFlame } from "../widgets/samples";
import { coloured, figure, table, text } from "../widgets/table";
import { kindWords, section } from "./panel";
import type { Range } from "./viewport";

function statisticsTable(
  app: App,
  [from, to]: Range,
  rows: Statistic[],
  estimated: boolean,
): Child {
  const label = (row: Statistic) => app.trace.labels[row.label];
  const colour = (row: Statistic) => label(row).colour;
  const about = (text: string) => (estimated ? `≈ ${text}` : text);
  // A command that failed or did not finish is drawn, but has no times.
  const time = (of: (row: Statistic) => number) => (row: Statistic) =>
    row.kind === "commands" && label(row).trouble ? null : of(row);
  const [total, shown] = [time((row) => row.total), (ns: number | null) => about(duration(ns))];
  const kind = (row: Statistic) =>
    [kindWords(label(row), row.kind), label(row).status].filter(Boolean).join(": ");
  return table<Statistic>(
    rows,
    [
      coloured("Name", (row) => label(row).text, colour),
      text("Kind", kind),
      figure("Time in range", total, shown, colour),
      figure("Of range", total, (ns) => about(share(ns, to - from))),
      figure(
        "Count",
        (row) => Math.round(row.count),
        (number) => about(count(number)),
      ),
      figure(
        "Shortest",
        time((row) => row.shortest),
        shown,
      ),
      figure(
        "Longest",
        time((row) => row.longest),
        shown,
      ),
    ],
    {
      sort: "Time in range",
      open: (row) => app.timeline().find(`${row.query} time:${Math.round(from)}-${Math.round(to)}`),
    },
  );
}

export function rangePanel(app: App, [from, to]: Range): Child {
  const queues = app.trace.processes.flatMap(({ piece }) => piece.queues);
  const untimed = sum(queues, (queue) => queue.untimed);
  const body = statistics(app.trace, from, to).then(({ rows, estimated }) => [
    estimated &&
      notice("note", `These are estimates. The detail at the range's ends was ${LEFT_OUT}`),
    untimed > 0 &&
      notice(
        "note",
        `Only timed commands are counted. The run has ${counted(untimed, "command")} without times.`,
      ),
    rows.length > 0
      ? statisticsTable(app, [from, to], rows, estimated)
      : nothing("No OpenCL call or command falls in this range."),
  ]);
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
