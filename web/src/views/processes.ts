// Each rank and each process beside the others, and how unevenly they were loaded.

import type { App } from "../app";
import { COLOURS } from "../colours";
import { processName } from "../data/tracks";
import type { ProcessRow, RankRow } from "../data/types";
import { type Child, div, h } from "../dom";
import { most, sum } from "../numbers";
import { bytes, count, duration, words } from "../units";
import { card, hostParts, legend, notice, stackedBar } from "../widgets/parts";
import { figure, table, text } from "../widgets/table";

function rankTable(app: App): Child {
  const { ranks, processes, devices } = app.trace.summary;
  // A rank's other processes are helpers of the one that enqueues the most.
  const open = ({ rank }: RankRow) => {
    const used = devices.filter((device) => device.rank === rank);
    const commands = ({ pid }: ProcessRow) => sum(used, (it) => (it.pid === pid ? it.commands : 0));
    const own = processes.filter((process) => process.rank === rank);
    const [main] = own.sort((a, b) => commands(b) - commands(a));
    if (main) app.timeline().showProcess(main);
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
    { sort: "Kernels", open, limit: 16, filter: true },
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
      filter: (row) => `${row.pid}`,
    },
  );
  const hint = "click one to see it on the timeline";
  return [
    verdict && card("Imbalance", hint, h("h1", {}, `${words(verdict)}.`), rankTable(app)),
    alignment && notice("note", `Clocks: ${alignment}.`),
    card("Processes", hint, legend(hostParts(host_time)), div("wide", list)),
  ];
}
