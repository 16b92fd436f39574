// What `clscope check` finds, and the critical path, each linked to the timeline.

import type { App } from "../app";
import { stepName } from "../data/trace";
import { processName } from "../data/tracks";
import type { CriticalPath, Finding, Findings } from "../data/types";
import { type Child, div, h, later, link, span } from "../dom";
import { groupBy } from "../numbers";
import { count, counted, duration, share } from "../units";
import { card, framePlace, nothing, notice, stackedBar, withCode } from "../widgets/parts";
import { coloured, figure, table } from "../widgets/table";
import { showLine } from "./explain";
import { faultRoute } from "./faults";
import { activityTable } from "./host";

async function showSource(app: App, finding: Finding) {
  const route = await faultRoute(app, finding);
  if (route) app.go(route);
  else if (finding.kernel_source) await showLine(app, finding.kernel, finding.kernel_source);
}

export function findingLine(app: App, finding: Finding, ...more: Child[]): HTMLElement {
  const { severity, message, saving_ns, first, kernel_source } = finding;
  const about = [
    link("Show on the timeline", () => app.timeline().showCall(first)),
    kernel_source && link("Show the line", () => void showSource(app, finding)),
    first.source && h("code", { title: first.source.file ?? false }, framePlace(first.source)),
    span("", finding.rule),
    span("", finding.count === 1 ? "once" : `${count(finding.count)} times`),
    finding.processes > 1 && span("", `in ${count(finding.processes)} processes`),
  ];
  return h(
    "article",
    { class: "finding" },
    span(`badge ${severity}`, severity),
    div("body", div("", withCode(message)), more, div("about muted", about)),
    saving_ns !== null &&
      div("saving", div("strong", duration(saving_ns)), div("muted", "to save")),
  );
}

function criticalPath(app: App, path: CriticalPath): Child {
  const whole = path.parts.reduce((sum, part) => sum + part.total_ns, 0);
  const parts = path.parts.map((part) => ({
    part,
    name: stepName(part),
    colour: app.trace.stepColour(part),
    ns: part.total_ns,
  }));
  const open = ({ part }: (typeof parts)[0]) => {
    const own = path.steps.filter((step) => step.kind === part.kind && step.name === part.name);
    own.sort((a, b) => b.end_ns - b.start_ns - (a.end_ns - a.start_ns));
    const { start_ns, end_ns } = own[0] ?? path;
    app.timeline().showRange(path, start_ns, end_ns);
  };
  const steps = table(
    parts,
    [
      coloured(
        "Spent on",
        (row) => row.name,
        (row) => row.colour,
      ),
      figure(
        "Time",
        (row) => row.ns,
        duration,
        (row) => row.colour,
      ),
      figure(
        "Share",
        (row) => row.ns,
        (ns) => share(ns, whole),
      ),
      figure("Steps", (row) => row.part.count, count),
    ],
    { sort: "Time", open, limit: 8 },
  );
  const brief = `The timeline leaves out its ${counted(path.steps_left_out, "shortest step")}.`;
  return card(
    "Critical path",
    `the chain that set the ${duration(whole)} of ${processName(path).toLowerCase()}; click a row for its longest step`,
    stackedBar(parts),
    steps,
    path.host.length > 0 && activityTable(app, path.host, whole, 5),
    path.steps_left_out > 0 && div("more muted", brief),
  );
}

function all(app: App, { findings, skipped, critical_path }: Findings): Child {
  const line = (finding: Finding) =>
    findingLine(
      app,
      finding,
      div("", span("strong", "Fix: "), withCode(finding.fix)),
      finding.detail && h("pre", {}, finding.detail),
    );
  const silent = [...groupBy(skipped, (rule) => rule.reason)].map(([reason, rules]) =>
    notice("note", `Not checked in full (${reason}): ${rules.map(({ rule }) => rule).join(", ")}.`),
  );
  return [
    card(
      "Findings",
      "the most severe first",
      findings.length ? findings.map(line) : nothing("No rule found anything."),
    ),
    silent,
    critical_path && criticalPath(app, critical_path),
  ];
}

export const findings = (app: App) => later(app.trace.findings().then((found) => all(app, found)));
