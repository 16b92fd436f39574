// Each process or rank beside the others, and how unevenly they were loaded.

import type { App } from "../app";
import { COLOURS } from "../colours";
import { processName } from "../data/tracks";
import type { Summary } from "../data/types";
import { type Child, h } from "../dom";
import { groupBy, most, sum } from "../numbers";
import { bytes, duration, share } from "../units";
import { card, hostParts, legend, stackedBar } from "../widgets/parts";
import { figure, table, text } from "../widgets/table";

function loads({ processes, devices }: Summary) {
  const byPid = groupBy(devices, (device) => `${device.pid} ${device.wall_ns}`);
  return processes.map((process) => {
    const wall = process.end_ns - process.start_ns;
    const used = (byPid.get(`${process.pid} ${wall}`) ?? []).filter(
      (device) => device.commands > 0,
    );
    const isKnown = used.every((device) => device.busy_ns !== null);
    const busy = isKnown ? sum(used, (device) => device.busy_ns) : null;
    return { ...process, name: processName(process), wall, busy };
  });
}

export function imbalance(summary: Summary): string {
  const rows = loads(summary);
  const [highest, mean] = [
    most(rows, (row) => row.busy),
    sum(rows, (row) => row.busy) / rows.length,
  ];
  const busiest = rows.find((row) => row.busy === highest);
  if (!busiest || highest === 0 || rows.some((row) => row.busy === null)) return "";
  return `${busiest.name} kept its devices busiest: ${duration(highest)}, ${share(highest - mean, mean)} above the mean.`;
}

export function processes(app: App): Child {
  const { summary } = app.trace;
  const rows = loads(summary);
  const longest = most(rows, (row) => row.wall);
  const list = table(
    rows,
    [
      text("Process", (row) => row.name),
      text("Host", (row) => row.host),
      figure(
        "Device time",
        (row) => row.busy,
        duration,
        () => COLOURS.kernel,
      ),
      figure("Wall time", (row) => row.wall, duration),
      text(
        "Where it went",
        (row) => row.wall,
        (row) => stackedBar(hostParts(row.host_time), longest),
      ),
      figure("Peak memory", (row) => row.memory.peak_bytes, bytes),
    ],
    {
      open: (row) => app.timeline().showProcess(row),
      filter: (row) => `${row.name} ${row.host} ${row.pid}`,
    },
  );
  const headline = h("h1", {}, imbalance(summary));
  return card(
    "Processes",
    "click one to see it on the timeline",
    headline,
    list,
    legend(hostParts(summary.host_time)),
  );
}
