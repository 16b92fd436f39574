// Arranges tracks in rows: each process's threads, then its queues under their devices, then memory.

import type { CounterTrack, Series } from "../data/counters";
import type { Trace } from "../data/trace";
import type { Place, Process, Track } from "../data/tracks";
import type { Device } from "../data/types";
import { firstFrom, groupBy, most, sum } from "../numbers";
import { bytes, counted, duration } from "../units";
import { scaleNote } from "./counters";

const SUBTRACK = 22;
const [HEADER, LEVEL, PADDING, LEAST] = [26, 46, 5, 40];
/** With more processes than this, all but the first start folded. */
const UNFOLDED = 4;

export interface Row {
  /** Of a process or a device, which links can lead to. */
  id?: string;
  title: string;
  note: string;
  /** Written beside an unfolded group, where there is more room. */
  about?: string;
  /** A group has rows under it. Folded, it shows their commands in one subtrack. */
  children?: Row[];
  folded?: boolean;
  tracks: Track[];
  /** In the memory row, the bytes at its top. */
  peak?: number;
  counter?: CounterTrack;
  /** A device's commands are shown either by queue or by kernel. */
  grouping?: Grouping;
  /** In a row by kernel, the labels that it shows. Its tracks lie over each other. */
  only?: (label: number) => boolean;
}

export type Grouping = "queue" | "kernel";

export const processId = ({ number }: Process) => `${number}`;
export const deviceId = (process: Process, device: string | null) =>
  `${processId(process)}.${device}`;

export interface Subtrack {
  track: Track;
  row: Row;
  top: number;
  height: number;
}

export interface Placed {
  row: Row;
  depth: number;
  top: number;
  height: number;
  subtracks: Subtrack[];
}

const bySubtrack = (a: Track, b: Track) => (a.piece.subtrack ?? 0) - (b.piece.subtrack ?? 0);
const count = (tracks: Track[]) => sum(tracks, (track) => track.count);

function threadRows({ tracks, piece }: Process): Row[] {
  const own = tracks.filter((track) => track.piece.tid !== undefined);
  return [...groupBy(own, (track) => track.piece.tid ?? 0)].flatMap(([tid, tracks]) => {
    const of = (kind: string) => tracks.filter((track) => track.kind === kind).sort(bySubtrack);
    const [ranges, calls, name] = [of("ranges"), of("calls"), piece.thread_names[tid]];
    const title = tid === piece.pid ? "Main thread" : tid ? `Thread ${tid}` : "Any thread";
    const rows = [
      { title: "Ranges", note: title, tracks: ranges },
      {
        title,
        note: [name, counted(count(calls), "call")].filter(Boolean).join(" · "),
        tracks: [...calls, ...of("samples")],
      },
    ];
    return rows.filter((row) => row.tracks.length > 0);
  });
}

/** A row for each kernel on these tracks, the one with the most time first, and one for all other commands. */
function kernelRows({ labels, kernelNames }: Trace, tracks: Track[]): Row[] {
  const OTHER = kernelNames.length;
  const rowOf = (label: number) => labels[label].kernel_row ?? OTHER;
  const totals = tracks.flatMap((track) => track.blocks.flatMap((block) => block.piece.totals));
  const groups = [...groupBy(totals, ([label]) => rowOf(label))].sort(([a], [b]) => a - b);
  return groups.map(([row, totals]) => {
    const number = sum(totals, ([, count]) => count);
    return {
      title: kernelNames[row] ?? "Other commands",
      note: row === OTHER ? counted(number, "command") : counted(number, "launch", "launches"),
      tracks,
      grouping: "kernel",
      only: (label) => rowOf(label) === row,
    };
  });
}

function deviceRows(trace: Trace, process: Process): Row[] {
  const { tracks, piece } = process;
  const commands = groupBy(
    tracks.filter((track) => track.kind === "commands"),
    (track) => track.piece.queue,
  );
  const queues = piece.queues.flatMap((queue, position) => {
    const tracks = (commands.get(position) ?? []).sort(bySubtrack);
    commands.delete(position);
    const notes = [
      tracks.length > 0 && counted(count(tracks), "command"),
      queue.untimed > 0 && `${counted(queue.untimed, "command")} without times`,
    ].filter(Boolean);
    const title = queue.id + (queue.out_of_order ? ", out of order" : "");
    return notes.length ? [{ device: queue.device, title, note: notes.join(" · "), tracks }] : [];
  });
  const [queuesOn, partsOf] = [
    groupBy(queues, (row) => row.device),
    groupBy(piece.devices, (device) => device.parent),
  ];
  const group = ({ id, name, parent, compute_units }: Device): Row[] => {
    const own = queuesOn.get(id) ?? [];
    const children: Row[] = [
      ...own.map((row): Row => ({ ...row, grouping: "queue" })),
      ...kernelRows(
        trace,
        own.flatMap((row) => row.tracks),
      ),
      ...(id ? (partsOf.get(id) ?? []) : []).flatMap(group),
    ];
    queuesOn.delete(id);
    const title = `${parent ? "Sub-device" : "Device"} ${id?.replace(/^[^#]*/, "") ?? ""}`;
    const units = compute_units !== null && counted(compute_units, "compute unit");
    const about = [!parent && name, units].filter(Boolean).join(" · ");
    return children.length
      ? [{ id: deviceId(process, id), title, note: "", about, children, tracks: [] }]
      : [];
  };
  const groups = (partsOf.get(null) ?? []).flatMap(group);
  const strays = [...commands.values()].map((tracks) => ({
    title: "Unknown queue",
    note: "",
    tracks,
  }));
  return [...groups, ...[...queuesOn.values()].flat(), ...strays];
}

function processRows(trace: Trace, process: Process): Row[] {
  const threads = threadRows(process);
  const memory = process.tracks
    .filter((track) => track.kind === "memory")
    .map((track) => {
      const peak = most(track.blocks, (block) => most(block.piece.values, Number));
      return { title: "Memory in use", note: `peak ${bytes(peak)}`, tracks: [track], peak };
    });
  const host = { title: "Host", note: "", children: threads, tracks: [] };
  return [host, ...deviceRows(trace, process), ...memory];
}

function descendants(row: Row): Track[] {
  return [...(row.only ? [] : row.tracks), ...(row.children ?? []).flatMap(descendants)];
}

export class Rows {
  placed: Placed[] = [];
  height = 0;
  grouping: Grouping = "queue";
  /** The row that a link has led to. */
  marked?: Row;
  private subtracks = new Map<Track, Subtrack[]>();
  private bottoms: number[] = [];
  private readonly roots: Row[];
  /** By process, the list that its rows are in. */
  private readonly lists: Row[][];

  constructor(trace: Trace) {
    const { processes } = trace;
    this.lists = processes.map((process) => processRows(trace, process));
    const group = (process: Process, number: number): Row => ({
      id: processId(process),
      title: process.name,
      note: process.piece.host,
      about: `${process.piece.command.join(" ")} · process ${process.piece.pid}`,
      children: this.lists[number],
      folded: number > 0 && processes.length > UNFOLDED,
      tracks: [],
    });
    this.roots = processes.length === 1 ? this.lists[0] : processes.map(group);
    this.place();
  }

  addPath(track: Track) {
    const row = { title: "Critical path", note: "what set the wall time", tracks: [track] };
    this.lists[track.process.number].unshift(row);
    this.place();
  }

  addCounters(process: number, series: Series) {
    const children = series.tracks().map((counter) => ({
      title: counter.counter.title,
      note: scaleNote(counter),
      tracks: [],
      counter,
    }));
    const about = `${series.piece.device} · every ${duration(series.piece.interval_ns)}`;
    const title = series.piece.source === "nvml" ? "Power and clocks" : "Counters";
    this.lists[process].push({ title, note: "", about, children, tracks: [] });
    this.place();
  }

  /** Unfolds the groups that hide the first row that `is` takes, and gives that row. */
  private open(is: (row: Row) => boolean, rows = this.roots): Row | undefined {
    for (const row of rows) {
      const found = is(row) ? row : this.open(is, row.children ?? []);
      if (found && row.children) row.folded = false;
      if (found) return found;
    }
  }

  reveal(track: Track) {
    if (this.open((row) => row.tracks.includes(track))) this.place();
  }

  /** Marks the row with this id, and folds all other processes. An empty id marks none. */
  mark(id: string): Placed | undefined {
    if (id && this.lists.length > 1) for (const root of this.roots) root.folded = true;
    this.marked = this.open((row) => row.id === id);
    this.place();
    return this.placed.find(({ row }) => row === this.marked);
  }

  /** Where a slice is drawn, unless a group hides it. */
  of({ track, index }: Place): Subtrack | undefined {
    const label = track.valueAt(index);
    const shows = ({ row }: Subtrack) => !row.only || (label !== undefined && row.only(label));
    return this.subtracks.get(track)?.find(shows);
  }

  place() {
    [this.placed, this.height] = [[], 0];
    const add = (row: Row, depth: number) => {
      if (row.grouping && row.grouping !== this.grouping) return;
      const top = this.height;
      const each = row.peak === undefined ? SUBTRACK : LEVEL;
      const all = each * (row.only ? 1 : row.tracks.length);
      const height = row.children ? HEADER : Math.max(LEAST, all + 2 * PADDING);
      const first = top + (height - all) / 2;
      const subtracks = row.folded
        ? preview(row).map((track) => ({ track, row, top: top + 4, height: HEADER - 7 }))
        : row.tracks.map((track, i) => ({
            track,
            row,
            top: first + (row.only ? 0 : i * each),
            height: each,
          }));
      this.placed.push({ row, depth, top, height, subtracks });
      this.height += height;
      if (!row.folded) row.children?.forEach((child) => add(child, depth + 1));
    };
    this.roots.forEach((row) => add(row, 0));
    this.subtracks = groupBy(
      this.placed.flatMap((it) => it.subtracks),
      (it) => it.track,
    );
    this.bottoms = this.placed.map(({ top, height }) => top + height);
  }

  within(top: number, bottom: number): Placed[] {
    return this.placed.slice(firstFrom(this.bottoms, top), firstFrom(this.bottoms, bottom) + 1);
  }

  /** The subtracks of the row at `y` that are nearest to it. */
  at(y: number): Subtrack[] {
    const subtracks = this.within(y, y)[0]?.subtracks ?? [];
    const distance = (subtrack: Subtrack) => Math.abs(subtrack.top + subtrack.height / 2 - y);
    const least = Math.min(...subtracks.map(distance));
    return subtracks.filter((subtrack) => distance(subtrack) === least);
  }
}

function preview(row: Row): Track[] {
  const MOST = 8;
  const tracks = descendants(row).filter((track) => track.piece.subtrack === 0);
  const commands = tracks.filter((track) => track.kind === "commands");
  return (commands.length ? commands : tracks.filter((track) => track.kind === "calls")).slice(
    0,
    MOST,
  );
}
