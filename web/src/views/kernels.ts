// The table of kernels, and each kernel's own page.

import type { App } from "../app";
import { kernelColour } from "../colours";
import { piece } from "../data/pieces";
import { ofKernel } from "../data/search";
import type { KernelPiece, KernelRow, Launch } from "../data/types";
import { button, type Child, div, h, later, link, span } from "../dom";
import { sum } from "../numbers";
import { atLeast, count, duration, moment, share, wholePercent } from "../units";
import { histogram, overTime } from "../widgets/charts";
import { card, nothing, swatch, tiles } from "../widgets/parts";
import { source } from "../widgets/source";
import { coloured, figure, table, text } from "../widgets/table";
import { indirectSource, resourceCards } from "./resources";
import { siteTable } from "./sites";

function total({ total_ns, estimated, total_error_ns, timed, count }: KernelRow): string {
  if (total_ns === null || !estimated) return atLeast(timed, count) + duration(total_ns);
  return `${duration(total_ns)} ±${share(total_error_ns, total_ns)}`;
}

/** With a `limit`, only that many rows and the main columns. */
export function kernelTable(app: App, limit?: number): Child {
  const rows = app.trace.summary.kernels.map((row, rank) => ({ ...row, rank }));
  if (rows.length === 0) return nothing(`${app.trace.summary.no_kernels}.`);
  type Row = (typeof rows)[0];
  const [whole, full] = [sum(rows, (row) => row.total_ns), limit === undefined];
  const colour = (row: Row) => kernelColour(row.rank);
  return table<Row>(
    rows.slice(0, limit),
    [
      coloured("Kernel", (row) => app.trace.kernelNames[row.rank], colour),
      figure(
        "Total",
        (row) => row.total_ns,
        (_, row) => total(row),
        colour,
      ),
      figure(
        "Share",
        (row) => row.total_ns,
        (ns) => share(ns, whole),
      ),
      figure("Launches", (row) => row.count, count),
      full && figure("Min", (row) => row.min_ns, duration),
      figure("Median", (row) => row.median_ns, duration),
      full && figure("95%", (row) => row.p95_ns, duration),
      full && figure("Max", (row) => row.max_ns, duration),
      rows.some((row) => row.occupancy !== null) &&
        figure("Occupancy", (row) => row.occupancy, wholePercent),
      full && text("Program", (row) => row.program ?? ""),
    ],
    {
      sort: "Total",
      open: (row) => app.go(`kernels/${row.rank}`),
      filter: full,
    },
  );
}

function launches(app: App, { launches }: KernelPiece, colour: string): Child {
  if (launches.slowest.length === 0)
    return card("Launches", null, nothing("No launch has a known time."));
  const { processes } = app.trace;
  const open = ({ process, track, index, start_ns, ns }: Launch) =>
    app
      .timeline()
      .showPlace({ track: processes[process].tracks[track], index }, start_ns, start_ns + ns);
  const slowest = table<Launch>(
    launches.slowest,
    [
      text(
        "Start",
        (launch) => launch.start_ns,
        (launch) => moment(launch.start_ns, 1000),
      ),
      processes.length > 1 && text("Process", (launch) => processes[launch.process].name),
      figure(
        "Duration",
        (launch) => launch.ns,
        duration,
        () => colour,
      ),
    ],
    { sort: "Duration", open, limit: 5 },
  );
  if (launches.slowest.length === 1) return card("Launch", "click it to see it", slowest);
  return [
    card("Durations", launches.logarithmic && "logarithmic", histogram(launches, colour)),
    card("Launches over time", "click one to see it", overTime(launches, colour, open)),
    card("Slowest launches", "click one to see it", slowest),
  ];
}

function shapes({ shapes }: KernelRow): Child {
  type Shape = (typeof shapes)[0];
  const columns = [
    text<Shape>("Global size", (shape) => shape.global.join(" × ")),
    text<Shape>("Work-group size", (shape) => shape.local?.join(" × ") ?? "the driver's choice"),
    figure<Shape>("Launches", (shape) => shape.count, count),
  ];
  return (
    shapes.length > 0 && card("Sizes", null, table(shapes, columns, { sort: "Launches", limit: 5 }))
  );
}

async function sourceOf(app: App, rank: number, name: string): Promise<Child> {
  const blob = (await app.trace.kernel(rank))?.source;
  if (blob) return source(await piece<string>(`source/${blob}`), name);
  const indirect = await indirectSource(app, rank, name);
  return indirect || nothing("The trace has no source text for this kernel.");
}

function kernelPage(app: App, rank: number): Child {
  const { kernels, call_sites } = app.trace.summary;
  const [row, colour, kernel] = [kernels[rank], kernelColour(rank), app.trace.kernel(rank)];
  const sites = call_sites.filter((site) => site.kernel === rank);
  const find = () => app.timeline().find(ofKernel(app.trace, rank));
  const sourceCard = card(
    "Source",
    [row.program, " ", row.options && h("code", {}, row.options)],
    later(sourceOf(app, rank, row.name)),
  );
  return [
    div(
      "title",
      link("← Kernels", () => app.go("kernels")),
      h("h1", {}, swatch(colour), span("clip", app.trace.kernelNames[rank])),
      kernel && button("Find on the timeline", find, { class: "plain" }),
    ),
    tiles(
      ["Total", total(row)],
      [
        "Of the kernel time",
        share(
          row.total_ns,
          sum(kernels, (row) => row.total_ns),
        ),
      ],
      [
        row.timed < row.count ? `Launches, ${count(row.timed)} timed` : "Launches",
        count(row.count),
      ],
      [row.timed < row.count ? "Min of the timed" : "Min", duration(row.min_ns)],
      ["Median", duration(row.median_ns)],
      ["95%", duration(row.p95_ns)],
      [row.timed < row.count ? "Max of the timed" : "Max", duration(row.max_ns)],
    ),
    div(
      "columns",
      kernel && later(kernel.then((kernel) => launches(app, kernel, colour))),
      div(
        "pile",
        sites.length > 0 && card("Launched from", null, siteTable(app, sites, 10)),
        shapes(row),
      ),
    ),
    resourceCards(app, rank, row.name, row.resources, colour, sourceCard),
  ];
}

export function kernels(app: App, rest: string): Child {
  if (/^\d+$/.test(rest) && app.trace.summary.kernels[+rest]) return kernelPage(app, +rest);
  return card("Kernels", "click one for its launches, source and resources", kernelTable(app));
}
