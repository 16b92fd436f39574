// What `clscope sanitize` found, each finding under its line of the kernel's source.

import type { App } from "../app";
import type { FaultySource, Finding } from "../data/types";
import { type Child, div, h, later, link, span } from "../dom";
import { counted } from "../units";
import { card, framePlace, nothing, withCode } from "../widgets/parts";
import { coloured } from "../widgets/source";

/** This many lines are shown above and below a line that has a finding. */
const CONTEXT = 12;

function remark(app: App, finding: Finding, isChosen: boolean): HTMLElement {
  const { severity, message, fix, first } = finding;
  const about = [
    link("Show the launch", () => app.timeline().showCall(first)),
    first.source && h("code", { title: first.source.file ?? false }, framePlace(first.source)),
    span("", finding.rule),
  ];
  const element = h(
    "article",
    { class: isChosen ? "finding chosen" : "finding" },
    span(`badge ${severity}`, severity),
    div(
      "body",
      div("", withCode(message)),
      div("", span("strong", "Fix: "), withCode(fix)),
      div("about muted", about),
    ),
  );
  if (isChosen) requestAnimationFrame(() => element.scrollIntoView({ block: "center" }));
  return element;
}

function annotated(app: App, source: FaultySource, all: Finding[], chosen?: Finding): Child {
  const own = source.findings.map((position) => all[position]);
  const places = own.flatMap((it) => [it.kernel_source, it.other_kernel_source]);
  const marked = places.flatMap((place) => (place?.file === source.file ? [place.line] : []));
  const isNear = (line: number) => marked.some((it) => Math.abs(it - line) <= CONTEXT);
  const rows = coloured(source.text.trimEnd().replace(/\r\n/g, "\n")).map((parts, i) => {
    const line = i + 1;
    if (!isNear(line)) return (line === 1 || isNear(line - 1)) && div("muted", "…");
    const here = own.filter((it) => it.kernel_source?.line === line);
    return [
      h("div", { class: marked.includes(line) && "faulty", "data-line": line }, parts),
      here.map((finding) => remark(app, finding, finding === chosen)),
    ];
  });
  const kernels = [...new Set(own.map((it) => it.kernel))].join(", ");
  return card(
    source.file,
    `${counted(own.length, "finding")} in ${kernels}`,
    h("pre", { class: "source faults", tabindex: 0 }, rows),
  );
}

/** The route to a finding's line, if `sanitize` found it. */
export async function faultRoute({ trace }: App, finding: Finding): Promise<string | undefined> {
  const position = (await trace.findings()).findings.indexOf(finding);
  const sources = await trace.piece<FaultySource[]>("faults");
  return sources.some((it) => it.findings.includes(position)) ? `faults/${position}` : undefined;
}

async function load(app: App, rest: string): Promise<Child> {
  const { findings } = await app.trace.findings();
  const sources = await app.trace.piece<FaultySource[]>("faults");
  const chosen = rest ? findings[Number(rest)] : undefined;
  const none = "`clscope sanitize` found no fault on a line of a kernel. Findings lists any other.";
  return sources.length === 0
    ? card("Faults", null, nothing(none))
    : sources.map((source) => annotated(app, source, findings, chosen));
}

export const faults = (app: App, rest: string) => later(load(app, rest));
