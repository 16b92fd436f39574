// The cards of a kernel's page that show its resources, its occupancy and its compiled code.

import { address } from "../address";
import type { App } from "../app";
import type { CodePiece, LaunchGroup, OnDevice, Plots, ResourcesPiece } from "../data/resources";
import type { View } from "../data/resources";
import { button, type Child, div, fill, h, later } from "../dom";
import { bytes, count, counted, duration, wholePercent } from "../units";
import { occupancyCurve } from "../widgets/charts";
import { card, nothing, tiles } from "../widgets/parts";
import { listing, source } from "../widgets/source";
import { figure, table, text } from "../widgets/table";

const TITLES: Record<View, string> = {
  source: "Source",
  ptx: "PTX",
  il: "SPIR-V",
  machine: "Machine code",
  log: "Build log",
};

/** The position that the address holds under `key`, if it is below `count`. */
function chosen(key: string, count: number): number {
  const position = Math.trunc(Number(address.get(key)));
  return position > 0 && position < count ? position : 0;
}

const remember = (key: string, position: number) =>
  address.set({ [key]: position ? `${position}` : "" });

/** A row of buttons, of which one is pressed, and what that one shows. */
function chooser(key: string, labels: string[], show: (index: number) => Child): Child {
  const shown = div("");
  const choose = (index: number) => {
    buttons.forEach((one, i) => one.setAttribute("aria-pressed", `${i === index}`));
    fill(shown, show(index));
  };
  const buttons = labels.map((label, i) =>
    button(
      label,
      () => {
        remember(key, i);
        choose(i);
      },
      { class: "plain" },
    ),
  );
  choose(chosen(key, labels.length));
  return div("chooser", labels.length > 1 && div("choices", buttons), shown);
}

function resources(on: OnDevice): Child {
  const about = on.approximate ? "≈ " : "";
  const figures: [string, number | null, (value: number) => string][] = [
    ["Registers", on.registers, (value) => about + count(value)],
    ["Scalar registers", on.scalar_registers, count],
    ["SIMD width", on.wave_size, count],
    ["Spilled", on.spill_bytes, bytes],
    ["Local memory", on.local_bytes, bytes],
    ["Private memory", on.private_bytes, bytes],
    ["Largest work-group", on.max_group_size, count],
    ["Preferred multiple", on.preferred_multiple, count],
  ];
  const known = figures.flatMap(([label, value, show]): [string, string][] =>
    value === null ? [] : [[label, show(value)]],
  );
  const notes = [
    on.arguments && ["Arguments: ", h("code", {}, on.arguments.join(", ") || "none"), ". "],
    on.required_group_size && `It requires work-groups of ${on.required_group_size.join(" × ")}. `,
    on.architecture?.startsWith("sm_") && "Its local memory includes a few bytes of the driver's. ",
    on.counted_by && `Registers are as ${on.counted_by} counts them`,
    on.counted_by && (on.approximate ? "; the program's own driver may differ." : "."),
  ];
  const where = [on.device, on.architecture].filter(Boolean).join(", ");
  return card("Resources", where, known.length > 0 && tiles(...known), div("muted", notes));
}

function plotted(launch: LaunchGroup, plots: Plots | null, colour: string): Child {
  const estimate = launch.theoretical ?? launch.at_best;
  if (!estimate || !plots) return nothing("The sizes of its `local` arguments were not recorded.");
  const { occupancy, groups_per_unit, waves_per_unit, max_waves_per_unit } = estimate;
  return [
    h(
      "p",
      {},
      h("strong", {}, `${launch.at_best ? "At best " : ""}${wholePercent(occupancy)}`),
      `: ${counted(groups_per_unit, "work-group")} on each compute unit, `,
      `or ${waves_per_unit} of its ${max_waves_per_unit} waves. `,
      launch.at_best && "The driver chose the work-group size, and does not report it. ",
      plots.limits && `It is limited by ${plots.limits}. `,
      plots.changes && `Using ${plots.changes}.`,
    ),
    div(
      "curves",
      plots.curves.map((curve) => occupancyCurve(curve, occupancy, colour)),
    ),
  ];
}

function occupancy(
  on: OnDevice,
  piece: Promise<ResourcesPiece[0]>,
  colour: string,
  isPartial: boolean,
): Child {
  if (on.no_occupancy) return card("Occupancy", null, nothing(`Unknown: ${on.no_occupancy}.`));
  if (on.driver_occupancy !== null) {
    const share = h("strong", {}, wholePercent(on.driver_occupancy));
    return card("Occupancy", "from the driver", h("p", {}, share, " of a compute unit's warps."));
  }
  if (on.launches.length === 0)
    return card("Occupancy", null, nothing("Unknown: only command buffers launched it."));
  const shown = div("");
  const current = () => on.launches[chosen("plot", on.launches.length)];
  const plot = (launch: LaunchGroup) => {
    const own = (all: ResourcesPiece[0]) => all.plots[on.launches.indexOf(launch)];
    fill(shown, later(piece.then((all) => plotted(launch, own(all), colour))));
  };
  const open = (launch: LaunchGroup) => {
    remember("plot", on.launches.indexOf(launch));
    plot(launch);
  };
  plot(current());
  const columns = [
    text<LaunchGroup>(
      "Work-group size",
      (launch) => launch.group_size ?? 0,
      (launch) => (launch.group_size === null ? "the driver's choice" : count(launch.group_size)),
    ),
    figure<LaunchGroup>(
      "Local memory",
      (launch) => launch.local_bytes,
      (size) => `${count(size)} B`,
    ),
    figure<LaunchGroup>("Launches", (launch) => launch.count, count),
    figure<LaunchGroup>(
      "Total",
      (launch) => launch.total_ns,
      (ns) => (isPartial && ns !== null ? "≥ " : "") + duration(ns),
    ),
    figure<LaunchGroup>(
      "Occupancy",
      (launch) => (launch.theoretical ?? launch.at_best)?.occupancy ?? null,
      (value, launch) => (launch.at_best ? "≤ " : "") + wholePercent(value),
    ),
  ];
  const several = on.launches.length > 1;
  return card(
    "Occupancy",
    several ? "theoretical; click a row to plot it" : "theoretical",
    several &&
      table(on.launches, columns, {
        sort: "Total",
        open,
        limit: 5,
        isChosen: (launch) => launch === current(),
      }),
    shown,
  );
}

async function code(app: App, name: string, kernel: string, view: View): Promise<Child> {
  const piece = await app.trace.piece<CodePiece>(`${name}/${view}`);
  if ("lacking" in piece) return nothing(`Not available: ${piece.lacking}.`);
  return view === "source" ? source(piece.text, kernel) : listing(piece.text, kernel);
}

/** The source of a kernel whose program was linked, or made from a binary of this run. */
export async function indirectSource(app: App, rank: number, kernel: string): Promise<Child> {
  const devices = await app.trace.piece<ResourcesPiece>(`resources/${rank}`);
  const device = devices.findIndex(({ views }) => views.includes("source"));
  return device >= 0 && code(app, `resources/${rank}/${device}`, kernel, "source");
}

export function resourceCards(
  app: App,
  rank: number,
  kernel: string,
  devices: OnDevice[],
  colour: string,
  sourceCard: Child,
): Child {
  const { timed, count: launches } = app.trace.summary.kernels[rank];
  const cards = (device: number) => {
    const name = `resources/${rank}`;
    const piece = app.trace.piece<ResourcesPiece>(name).then((all) => all[device]);
    const compiled = piece.then(({ views }) => {
      const all = (["ptx", "il", "machine", "log"] as const).filter((view) => views.includes(view));
      if (all.length === 0)
        return nothing(
          "The trace has no binary of this kernel. Record with `--binaries` to keep one.",
        );
      const show = (i: number) => later(code(app, `${name}/${device}`, kernel, all[i]));
      const titles = all.map((view) => TITLES[view]);
      return [all.length === 1 && div("muted", titles), chooser("code", titles, show)];
    });
    const on = devices[device];
    return div(
      "pile",
      resources(on),
      occupancy(on, piece, colour, timed < launches),
      sourceCard,
      card("Compiled code", null, later(compiled)),
    );
  };
  const names = devices.map((on) => on.device ?? "?");
  return devices.length > 0 ? chooser("device", names, cards) : sourceCard;
}
