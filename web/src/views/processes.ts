// Each rank and each process beside the others, and how unevenly they were loaded.

import type { App } from "../app";
import { COLOURS } from "../colours";
import { processName } from "../data/tracks";
import type { ProcessRow, RankRow } from "../data/types";
import { type Child, h } from "../dom";
import { most } from "../numbers";
import { bytes, count, duration, words } from "../units";
import { card, hostParts, legend, notice, stackedBar } from "../widgets/parts";
import { figure, table, text } from "../widgets/table";

function rankTable(app: App): Child {
  const { ranks, processes } = app.trace.summary;
  const open = ({ rank }: RankRow) => {
    const own = processes.find((process) => process.rank === rank);
    if (own) app.timeline().showProcess(own);
  };
  return table<RankRow>(
    ranks,
    [
      text("Rank", (row) => row.rank),
      text("Host", (row) => row.host),
      figure(
        "Kernels",
        (row) => row.kernel_ns,
        duration,
        () => COLOURS.kernel,
      ),
      figure("Transfers", (row) => row.transfer_ns, duration),
      figure("Waiting", (row) => row.waiting_ns, duration),
      figure("Launches", (row) => row.launches, count),
      figure("Wall time", (row) => row.wall_ns, duration),
    ],
    { sort: "Kernels", open, limit: 16, filter: (row) => `${row.rank} ${row.host}` },
  );
}

export function processes(app: App): Child {
  const { processes, verdict, alignment, host_time } = app.trace.summary;
  const wall = (row: ProcessRow) => row.end_ns - row.start_ns;
  const longest = most(processes, wall);
  const list = table<ProcessRow>(
    processes,
    [
      text("Process", processName),
      text("Host", (row) => row.host),
      text("Command", (row) => row.command.join(" ")),
      text("Where its time went", wall, (row) => stackedBar(hostParts(row.host_time), longest)),
      figure("Wall time", wall, duration),
      figure("Peak memory", (row) => row.memory.peak_bytes, bytes),
    ],
    {
      open: (row) => app.timeline().showProcess(row),
      filter: (row) => `${processName(row)} ${row.host} ${row.pid}`,
    },
  );
  const hint = "click one to see it on the timeline";
  return [
    verdict && card("Imbalance", hint, h("h1", {}, `${words(verdict)}.`), rankTable(app)),
    alignment && notice("note", `Clocks: ${alignment}.`),
    card("Processes", hint, legend(hostParts(host_time)), list),
  ];
}
