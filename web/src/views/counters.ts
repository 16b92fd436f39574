// What the device's counters say of each kernel.

import type { App } from "../app";
import { COLOURS, kernelColour } from "../colours";
import { amount, rate } from "../data/counters";
import type { CountersPiece, DeviceCounters, Figure, KernelCounters } from "../data/counters";
import { ofKernel } from "../data/search";
import { type Child, div, h, later, link, span } from "../dom";
import { duration, metric, percent, share, words } from "../units";
import { card, notice, nothing } from "../widgets/parts";
import { type Dot, roofline } from "../widgets/roofline";
import { coloured, figure, table, text } from "../widgets/table";

const SIDES = { memory: COLOURS.host_to_device, compute: COLOURS.kernel };

function verdicts(dots: Dot[]): Child {
  return table<Dot>(
    dots,
    [
      coloured(
        "Kernel",
        ({ kernel }) => kernel.name,
        (dot) => dot.colour,
      ),
      figure("Total", ({ kernel }) => kernel.total_ns, duration),
      text(
        "Bound by",
        ({ kernel }) => kernel.verdict ?? "?",
        ({ kernel: { verdict } }) => (verdict ? span(`bound ${verdict}`, words(verdict)) : "?"),
      ),
      figure("Share of peak", ({ kernel }) => kernel.share_of_peak, percent),
      text("Nearest peak", ({ kernel }) => kernel.peak_of ?? ""),
      figure(
        "Measured",
        ({ kernel }) => kernel.measured_ns / kernel.total_ns,
        (_, { kernel }) => share(kernel.measured_ns, kernel.total_ns),
      ),
    ],
    { sort: "Total", open: (dot) => dot.open(), limit: 12, filter: true },
  );
}

function meter(it: Figure): Child {
  const style = `width:${100 * it.value}%;background:${it.side ? SIDES[it.side] : COLOURS.call}`;
  return [
    h("span", { class: "clip", title: it.origin }, it.title),
    div("gauge", h("div", { style })),
    span("figure", percent(it.value)),
  ];
}

/** Its row in the table of kernels, or -1. */
const rankOf = ({ trace }: App, kernel: KernelCounters) =>
  trace.summary.kernels.findIndex((row) =>
    (["name", "program", "options"] as const).every((key) => row[key] === kernel[key]),
  );

function details(app: App, kernel: KernelCounters): Child {
  const rank = rankOf(app, kernel);
  const shares = kernel.counters.filter((it) => it.unit === "share");
  const others = kernel.counters.filter((it) => it.unit !== "share");
  const rest = table<Figure>(others, [
    text("Counter", (it) => it.title),
    figure(
      "In a launch",
      (it) => it.value,
      (_, it) => amount(it, it.value),
    ),
    figure(
      "Rate",
      (it) => it.per_second,
      (value, it) => value !== null && rate(it, value),
    ),
  ]);
  return card(
    kernel.name,
    rank >= 0 &&
      link("See it on the timeline", () => app.timeline().find(ofKernel(app.trace, rank))),
    kernel.advice && h("p", {}, h("b", {}, `Bound by ${kernel.verdict}. `), `${kernel.advice}.`),
    shares.length > 0 && div("gauges", shares.map(meter)),
    others.length > 0 && rest,
    kernel.counters.length === 0 &&
      nothing("Every sample of this kernel also covers other work, so none can be used."),
  );
}

function roofs(device: DeviceCounters, dots: Dot[]): Child {
  const { peak_dram_bytes_per_second: bytes, peak_instructions_per_second: instructions } = device;
  const own = dots.filter(({ kernel }) => kernel.device === device.name);
  return (
    bytes !== null &&
    instructions !== null &&
    card("Roofline", device.name, roofline(bytes, instructions, own))
  );
}

function about({ name, source, interval_ns, energy_joules, sampled_ns }: DeviceCounters): string {
  if (energy_joules === null)
    return `${source === "perf" ? "the whole program" : `all of ${name}`}, every ${duration(interval_ns)}`;
  return `${metric(energy_joules, "J")} in all, at ${metric((1e9 * energy_joules) / sampled_ns, "W")}`;
}

function view(app: App, { kernels, devices, notes }: CountersPiece, chosen: number): Child {
  const dots = kernels.map((kernel, position) => {
    const rank = rankOf(app, kernel);
    return {
      kernel,
      colour: kernelColour(Math.max(0, rank)),
      open: () => app.go(`counters/${position}`),
    };
  });
  const kinds = devices.filter(
    (it, i) =>
      devices.findIndex((other) => other.name === it.name && other.source === it.source) === i,
  );
  const kernel = kernels[chosen] ?? kernels[0];
  return [
    notes.map((note) => notice("warning", `${note}.`)),
    kernel && card("Verdicts", kinds.map(about).join(" · "), verdicts(dots)),
    kernel &&
      div(
        "columns top",
        details(app, kernel),
        kinds.map((device) => roofs(device, dots)),
      ),
  ];
}

export function counters(app: App, chosen: string): Child {
  const piece = app.trace.piece<CountersPiece>("counters");
  return later(piece.then((piece) => view(app, piece, Number(chosen))));
}
