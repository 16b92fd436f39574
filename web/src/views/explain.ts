// What `clscope explain` measured: each kernel's verdict, problems and lines.

import type { App } from "../app";
import { COLOURS } from "../colours";
import type { Entry, Explained, Kernel, Line, List, Place, Problem } from "../data/explain";
import { isAt } from "../data/explain";
import { type Child, div, fill, h, later, link, span } from "../dom";
import { count, duration, percent, words } from "../units";
import { CodePanes } from "../widgets/code";
import { card, nothing, notice } from "../widgets/parts";
import { figure, table, text } from "../widgets/table";

/** So many problems are spelt out. */
const MOST = 5;

/** Opens the problem that a finding is about. */
export async function showLine(app: App, kernel: string | null, place: Place) {
  const { kernels } = await app.trace.piece<List>("explain");
  const position = (entry: Entry) => entry.problems.findIndex((it) => isAt(it, place));
  const number = kernels.findIndex((entry) => entry.name === kernel && position(entry) >= 0);
  app.go(number < 0 ? "explain" : `explain/${number}:${position(kernels[number])}`);
}

function lineFacts(line: Line | undefined): Child {
  if (!line) return "This line has no machine code of its own.";
  const { counts } = line;
  const causes = line.causes.filter(({ share }) => share >= 0.001);
  const ratio = (name: string, actual: number, ideal: number) =>
    actual > 0 && ` ${count(actual)} ${name} (ideal: ${count(ideal)}).`;
  return [
    span("strong", `Line ${line.line} takes ${percent(line.share)} of the time`),
    causes.length > 0 && `: ${causes.map((it) => `${it.title} ${percent(it.share)}`).join(", ")}`,
    ".",
    counts !== null &&
      counts.instructions > 0 && [
        ` ${count(counts.instructions)} warp instructions,`,
        ` with ${(counts.active_lanes / counts.instructions).toFixed(1)} work-items active.`,
        ratio("sectors of global memory", counts.sectors, counts.ideal_sectors),
        ratio("passes through local memory", counts.wavefronts, counts.ideal_wavefronts),
      ],
  ];
}

function peaks({ peaks }: Kernel): Child {
  const row = ({ title, share }: Kernel["peaks"][0]) => {
    const style = `width:${100 * share}%;background:${COLOURS.kernel}`;
    return [
      span("muted", words(title)),
      div("meter", h("div", { style })),
      span("", percent(share)),
    ];
  };
  return (
    peaks.length > 0 &&
    card("Share of the device's peak", null, div("peaks", peaks.slice(0, 6).map(row)))
  );
}

function problemList(problems: Problem[], show: (place: Place) => void): Child {
  const item = (problem: Problem) =>
    h(
      "article",
      { class: "finding" },
      div(
        "body",
        div(
          "",
          link(`${words(problem.title)} on ${problem.place}`, () => show(problem)),
          `. ${problem.message}.`,
        ),
        div("muted", `${problem.fix}. ${problem.gain}.`),
      ),
    );
  const more =
    problems.length > MOST &&
    div("more muted", `${count(problems.length - MOST)} more are marked in the source.`);
  const items = problems.slice(0, MOST).map(item);
  return items.length > 0 && card("Problems", "the largest gain first", items, more);
}

function kernelView(
  { kernel, code, facts, caveats }: Explained,
  { problems }: Entry,
  chosen?: Place,
): Child {
  const about = h("p", { class: "line-facts", "aria-live": "polite" });
  const tell = (place: Place) => fill(about, lineFacts(kernel.lines.find((it) => isAt(it, place))));
  const panes = new CodePanes(code, kernel.lines, tell);
  const unattributed = kernel.unattributed.filter(({ share }) => share >= 0.001);
  const lines = card(
    "Lines",
    "each with its share of the kernel's time; click one to see its instructions",
    about,
    panes.element,
    unattributed.length > 0 &&
      div(
        "more muted",
        `Unattributed: ${unattributed.map((it) => `${percent(it.share)} in ${it.place}`).join("; ")}.`,
      ),
  );
  const show = (place: Place) => {
    panes.choose(place);
    lines.scrollIntoView({ block: "nearest" });
  };
  const first = problems.at(0) ?? [...kernel.lines].sort((a, b) => b.share - a.share).at(0);
  // The panes can scroll only once they are in the document.
  requestAnimationFrame(() => (chosen ? show(chosen) : first && panes.choose(first)));
  const verdict = card(
    kernel.name,
    kernel.share !== null && `${percent(kernel.share)} of the kernel time`,
    h("h1", {}, kernel.summary),
    kernel.advice && h("p", {}, `${kernel.advice}.`),
    h(
      "p",
      { class: "muted" },
      facts.map((fact) => `${fact}. `),
    ),
  );
  return [
    kernel.peaks.length > 0 ? div("columns", verdict, peaks(kernel)) : verdict,
    caveats.map((caveat) => notice("warning", `${caveat}.`)),
    problemList(problems, show),
    kernel.lines.length > 0 && lines,
  ];
}

function kernelTable(app: App, kernels: Entry[]): Child {
  const largest = ({ problems: [first] }: Entry) =>
    first ? `${first.title} on ${first.place}` : "";
  const list = table(
    kernels,
    [
      text("Kernel", (row) => row.name),
      new Set(kernels.map((row) => row.device)).size > 1 && text("Device", (row) => row.device),
      figure(
        "Time",
        (row) => row.total_ns,
        duration,
        () => COLOURS.kernel,
      ),
      figure("Share", (row) => row.share, percent),
      figure("Launches", (row) => row.launches, count),
      text("Bound by", (row) => row.bound),
      text("Largest problem", largest),
    ],
    {
      open: (row) => app.go(`explain/${kernels.indexOf(row)}`),
      limit: 6,
      filter: kernels.length > 6,
    },
  );
  return card("Measured kernels", "click one to see its lines", list);
}

/** `rest` is the kernel's position, and after a colon that of one of its problems. */
export function explain(app: App, rest: string): Child {
  const view = ({ kernels, damage }: List) => {
    const [wanted, problem] = rest.split(":").map(Number);
    const number = wanted in kernels ? wanted : 0;
    const entry = kernels.at(number);
    const open = (entry: Entry) =>
      app.trace
        .piece<Explained>(`explain/${number}`)
        .then((it) => kernelView(it, entry, entry.problems[problem]));
    return [
      damage.map((why) => notice("warning", `${why}.`)),
      kernels.length > 1 && kernelTable(app, kernels),
      entry
        ? later(open(entry))
        : nothing("`clscope explain -- PROGRAM` measures the lines of its kernels."),
    ];
  };
  return later(app.trace.piece<List>("explain").then(view));
}
