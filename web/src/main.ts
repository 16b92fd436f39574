// The viewer's frame and its tabs.

import { address } from "./address";
import type { App } from "./app";
import { Trace } from "./data/trace";
import { button, type Child, div, fill, h, reason, span, svg } from "./dom";
import { startTheme, toggleTheme } from "./theme";
import { Links } from "./timeline/links";
import { TimelineView } from "./timeline/view";
import { counters } from "./views/counters";
import { explain } from "./views/explain";
import { faults } from "./views/faults";
import { findings } from "./views/findings";
import { host } from "./views/host";
import { inside } from "./views/inside";
import { kernels } from "./views/kernels";
import { overview } from "./views/overview";
import { processes } from "./views/processes";
import { sites } from "./views/sites";
import { calls, memory, ranges, transfers } from "./views/tables";
import { tooltip } from "./widgets/tooltip";

type Tab = [route: string, title: string, view?: (app: App, rest: string) => Child];

const TABS: Tab[] = [
  ["overview", "Overview", overview],
  ["timeline", "Timeline"],
  ["findings", "Findings", findings],
  ["faults", "Faults", faults],
  ["kernels", "Kernels", kernels],
  ["explain", "Lines", explain],
  ["counters", "Counters", counters],
  ["inside", "Inside", inside],
  ["host", "Host", host],
  ["transfers", "Transfers", transfers],
  ["calls", "Calls", calls],
  ["ranges", "Ranges", ranges],
  ["memory", "Memory", memory],
  ["sites", "Call sites", sites],
  ["processes", "Processes", processes],
];

/** Tabs that appear once the trace is known to have the piece of the same name. */
const EXTRAS = ["faults", "explain", "counters", "inside"];

function logo(): Child {
  const bar = (x: number, y: number, width: number, fill: string) =>
    svg("rect", { x, y, width, height: 4.5, rx: 1.5, fill });
  const bars = [bar(0, 1, 11, "#64a1f9"), bar(5, 7, 13, "#52c78e"), bar(2, 13, 8, "#f2b450")];
  return div("logo", svg("svg", { width: 18, height: 18 }, bars), "clscope");
}

function themeButton(): Child {
  const icon = svg(
    "svg",
    { width: 16, height: 16 },
    svg("circle", { cx: 8, cy: 8, r: 6.5, fill: "none", stroke: "currentColor" }),
    svg("path", { d: "M8 1.5a6.5 6.5 0 0 1 0 13z", fill: "currentColor" }),
  );
  return button(icon, toggleTheme, { class: "icon", title: "Light or dark" });
}

function start(trace: Trace, root: HTMLElement) {
  const { summary } = trace;
  const command = summary.command.join(" ");
  document.title = `${command} · clscope`;
  const lacks: Record<string, boolean> = {
    host: summary.host_profile === null,
    processes: summary.processes.length < 2,
    ranges: summary.ranges.length + summary.marks.length === 0,
  };
  const tabs = TABS.filter(([route]) => !lacks[route]);
  const links = tabs.map(([route, title]) =>
    h("a", { href: `#${route}`, hidden: EXTRAS.includes(route), onclick: address.save }, title),
  );
  const main = h("main");
  let timeline: TimelineView | undefined;
  const app: App = {
    trace,
    go(route) {
      address.push(route);
      show();
    },
    timeline() {
      app.go("timeline");
      return new Links(trace, timeline!);
    },
  };
  function show() {
    const [route, rest = ""] = address.read().split("/");
    const open = Math.max(0, tabs.map((tab) => tab[0]).indexOf(route));
    const view = tabs[open][2];
    links.forEach((link, i) => link.setAttribute("aria-current", i === open ? "page" : "false"));
    tooltip.hide();
    if (view) return void fill(main, div("scroller", div("view", view(app, rest))));
    timeline ??= new TimelineView(app);
    if (!timeline.element.isConnected) fill(main, timeline.element);
    timeline.opened();
  }
  const title = h("div", { class: "command", title: command }, command);
  fill(root, h("header", {}, logo(), h("nav", {}, links), title, themeButton()), main);
  addEventListener("popstate", show);
  addEventListener("beforeunload", address.save);
  show();
  void trace.piece<string[]>("extras").then((extras) => {
    tabs.forEach(([route], i) => extras.includes(route) && (links[i].hidden = false));
  });
  // The findings' own view tells of a failure.
  trace.findings().then(
    ({ findings }) => {
      const tab = links[tabs.findIndex(([route]) => route === "findings")];
      if (findings.length > 0)
        tab.append(span(`badge ${findings[0].severity}`, `${findings.length}`));
    },
    () => {},
  );
}

startTheme();
const root = div("app", div("splash", logo(), div("muted pending", "Reading the trace…")));
document.body.append(root, tooltip.element);
Trace.load()
  .then((trace) => start(trace, root))
  .catch((error) => fill(root, div("splash", logo(), div("notice error", reason(error)))));
