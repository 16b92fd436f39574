// A replayed launch from within: its work-groups on their compute units, and their warps.

import type { App } from "../app";
import { COLOURS } from "../colours";
import type { Entry, Figures, Group, Inside, List, Listed, Unit } from "../data/inside";
import { idOf, idText, overMedian } from "../data/inside";
import { type Child, div, fill, h, later, span } from "../dom";
import { count, counted, duration, percent } from "../units";
import { GroupChart, heatColour } from "../widgets/groups";
import { card, fields, nothing, notice, tiles } from "../widgets/parts";
import { figure, table, text } from "../widgets/table";

const times = (ratio: number | null, digits = 1) =>
  ratio === null ? "?" : `${ratio.toFixed(digits)}×`;

function about([number, unit, start, ns, warps]: Group, figures: Figures): Child {
  const warp = ([number, delay, own]: number[]) => {
    const part = (length: number) => `${(100 * length) / Math.max(1, ns)}%`;
    const style = `margin-left:${part(delay)};width:${part(own)};background:${COLOURS.kernel}`;
    return [
      span("muted", `Warp ${number}`),
      div("meter", h("div", { style })),
      span("", duration(own)),
    ];
  };
  const lacksWarps = figures.warps && warps.length === 0;
  return card(
    `Work-group ${idText(idOf(number, figures))}`,
    null,
    fields([
      ["Time", `${duration(ns)}, ${times(overMedian(ns, figures))} the median`],
      ["Start", duration(start)],
      ["Compute unit", `${unit}`],
    ]),
    warps.length > 0 && div("warps", warps.map(warp)),
    lacksWarps &&
      nothing("Warps are kept for the slowest work-groups, the last ones and a sample."),
  );
}

function groupTable(name: string, rows: Listed[], figures: Figures, chart: GroupChart): Child {
  const colour = (row: Listed) => heatColour(overMedian(row.ns, figures));
  return table(
    rows,
    [
      text("Work-group", (row) => idText(row.id)),
      figure("Time", (row) => row.ns, duration, colour),
      figure(
        "Of median",
        (row) => overMedian(row.ns, figures),
        (ratio) => times(ratio),
      ),
      figure("End", (row) => row.start_ns + row.ns, duration),
      figure("Unit", (row) => row.unit, String),
    ],
    { name, open: (row) => chart.show(row.id) },
  );
}

function unitTable({ units }: Figures): Child {
  return table<Unit>(
    units,
    [
      text("Unit", (row) => row.number),
      figure(
        "Busy",
        (row) => row.busy_ns,
        duration,
        () => COLOURS.kernel,
      ),
      figure("Work-groups", (row) => row.groups, count),
      figure("Out of work at", (row) => row.end_ns, duration),
    ],
    { sort: "Out of work at", limit: 10 },
  );
}

function launch(inside: Inside): Child {
  const { figures, picture } = inside;
  const selection = div("contents");
  const chart = new GroupChart(inside, (group) => fill(selection, group && about(group, figures)));
  const subject = `${inside.kernel}${inside.edited ? ", edited" : ""}, launch ${inside.launch}`;
  const groups = `${counted(figures.groups, "work-group")} of ${figures.local.join("×")}`;
  const drawn =
    picture.groups.length < figures.groups
      ? `${count(picture.groups.length)} are drawn: the slowest, the last and a sample, over each unit's working time`
      : "wheel to zoom, drag to pan, click a work-group";
  const output = inside.matches ? " Its output matches the capture." : "";
  const warps: [string, string][] = figures.warps
    ? [["Idle warps", percent(figures.warps.idle_share)]]
    : [];
  return [
    card(
      subject,
      inside.device,
      h("h1", {}, inside.headline),
      inside.advice.length > 0 && h("p", {}, inside.advice.join(" ")),
      h("p", { class: "muted" }, inside.overhead, output),
    ),
    inside.matches === false &&
      notice("warning", "The instrumented kernel's output differs from the capture."),
    inside.notes.map((note) => notice("note", `${note}.`)),
    tiles(
      ["Launch", duration(figures.span_ns)],
      ["Tail", percent(figures.tail_share)],
      ["Imbalance", times(figures.imbalance, 2)],
      ["Units idle", percent(figures.idle_share)],
      ["Units used", `${figures.units.length} of ${figures.compute_units}`],
      ["Median work-group", duration(figures.group_time.median_ns)],
      ...warps,
    ),
    card("Work-groups", `${groups}; ${drawn}`, chart.element),
    selection,
    div(
      "columns",
      card(
        "Slowest work-groups",
        "click one to see it above",
        groupTable("slowest", figures.slowest, figures, chart),
      ),
      card("Last to finish", null, groupTable("last", figures.last, figures, chart)),
    ),
    card("Compute units", null, unitTable(figures)),
  ];
}

function launchTable(app: App, rows: (Entry & { number: number })[]): Child {
  const list = table(
    rows,
    [
      text("Kernel", (row) => row.kernel + (row.edited ? ", edited" : "")),
      text("Device", (row) => row.device),
      figure("Launch", (row) => row.launch, count),
      figure("Process", (row) => row.pid, String),
      figure("Time", (row) => row.span_ns, duration),
      figure("Tail", (row) => row.tail_share, percent),
      figure(
        "Imbalance",
        (row) => row.imbalance,
        (ratio) => times(ratio, 2),
      ),
    ],
    { open: (row) => app.go(`inside/${row.number}`), limit: 8 },
  );
  return card("Launches", "click one to look inside it", list);
}

export function inside(app: App, rest: string): Child {
  const view = (list: List) => {
    const rows = list.flatMap((entry, number) => ("problem" in entry ? [] : { ...entry, number }));
    const open = rows.find((row) => `${row.number}` === rest) ?? rows.at(0);
    return [
      list.map((entry) => "problem" in entry && notice("warning", `${entry.problem}.`)),
      list.length === 0 && nothing("`clscope replay --inside` looks inside a captured launch."),
      rows.length > 1 && launchTable(app, rows),
      open && later(app.trace.piece<Inside>(`inside/${open.number}`).then(launch)),
    ];
  };
  return later(app.trace.piece<List>("inside").then(view));
}
