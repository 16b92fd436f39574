// All that the viewer knows of a trace, and the way to get more.

import { COLOURS } from "../colours";
import { groupBy, most, sum } from "../numbers";
import { kernelNames, label, type Label } from "./labels";
import { piece } from "./pieces";
import { type Block, type Place, Process, type Slice, Slices, Track } from "./tracks";
import type * as Piece from "./types";

/** Blocks that stay decoded: several screens' worth, and about 200 MB at most. */
const KEPT = 800;
/** Fewer than a browser's connections, so that a click does not wait behind the drawing. */
const AT_ONCE = 4;

export interface Detail extends Piece.CallText {
  stack: Piece.Stack | null;
  queued: number;
  submitted: number;
}

export function stepName({ kind, name }: { kind: Piece.StepKind; name: string }): string {
  if (kind === "host") return "The program's own code";
  if (kind === "compile") return `Compiling ${name}`;
  return kind === "latency" ? `Waiting to start ${name}` : name;
}

export class Trace {
  readonly labels: Label[];
  /** By row of the table of kernels. No two are the same. */
  readonly kernelNames: string[];
  readonly processes: Process[];
  readonly end: number;
  /** Told when there is more to draw, or why there is not. */
  onChange: (error?: unknown) => void = () => {};
  private readonly reads = new Map<Block, Promise<Slices>>();
  private readonly pieces = new Map<string, Promise<unknown>>();
  private wanted: Block[] = [];
  private reading = 0;
  private lastDetails?: [Block, Promise<Piece.DetailsPiece>];
  private checked?: Promise<Piece.Findings>;

  constructor(
    readonly summary: Piece.Summary,
    private readonly timeline: Piece.TimelinePiece,
  ) {
    this.processes = timeline.processes.map((process, number) => new Process(number, process));
    this.kernelNames = kernelNames(summary.kernels);
    this.labels = timeline.labels.map((it) => label(it, summary.kernels, this.kernelNames));
    const tracks = this.tracks();
    this.end = Math.max(
      1000,
      summary.wall_ns,
      most(tracks, (track) => most(track.blocks, (block) => block.end)),
      most(timeline.processes, (process) => process.end_ns - process.origin_ns),
    );
  }

  static async load(): Promise<Trace> {
    const [summary, timeline] = await Promise.all([
      piece<Piece.Summary>("summary"),
      piece<Piece.TimelinePiece>("timeline"),
    ]);
    return new Trace(summary, timeline);
  }

  /** The piece called `name`, read once. It fails, with the reason, if there is none. */
  piece<T>(name: string): Promise<T> {
    if (!this.pieces.has(name)) this.pieces.set(name, piece(name));
    return this.pieces.get(name) as Promise<T>;
  }

  tracks(): Track[] {
    return this.processes.flatMap((process) => process.tracks);
  }

  /** How many events there are, and how many are in the file only as a sketch. */
  events(): { all: number; sketched: number } {
    const blocks = this.tracks().flatMap((track) => (track.holdsEvents ? track.blocks : []));
    return {
      all: sum(blocks, (block) => block.piece.count),
      sketched: sum(blocks, (block) => (block.leftOut ? block.piece.count : 0)),
    };
  }

  /** The process that had this id at a time on its own clock. */
  processAt({ pid, rank }: Piece.Who, ns: number): Process | undefined {
    const candidates = this.processes.filter(
      ({ piece }) => piece.pid === pid && piece.rank === rank,
    );
    const lived = ({ piece }: Process) => piece.origin_ns <= ns && ns <= piece.end_ns;
    return candidates.find(lived) ?? candidates.at(-1);
  }

  async read(block: Block): Promise<Slices> {
    if (block.slices) return block.slices;
    let read = this.reads.get(block);
    if (!read) {
      read = piece<Piece.SlicesPiece>(`slices/${block.id}`).then(
        (slices) => (block.slices = new Slices(block, slices)),
      );
      read.catch(() => this.reads.delete(block));
      this.reads.set(block, read);
    }
    return read;
  }

  /** Says which blocks the picture needs. Those that an earlier picture needed may be dropped. */
  want(blocks: Block[]) {
    const needed = new Set(blocks);
    for (const block of this.reads.keys()) {
      if (this.reads.size <= KEPT) break;
      if (block.slices && !needed.has(block) && this.reads.delete(block)) block.slices = undefined;
    }
    this.wanted = blocks.filter((block) => !block.slices && !this.reads.has(block)).reverse();
    this.readWanted();
  }

  get isReading(): boolean {
    return this.reading > 0;
  }

  private readWanted() {
    for (let block; this.reading < AT_ONCE && (block = this.wanted.pop());) {
      this.reading++;
      this.read(block)
        .finally(() => this.reading--)
        .then(() => {
          this.readWanted();
          this.onChange();
        }, this.onChange);
    }
  }

  blockOf({ track, index }: Place): Block {
    return track.blocks[Math.floor(index / this.timeline.block_size)];
  }

  async slice(place: Place): Promise<Slice> {
    const block = this.blockOf(place);
    return (await this.read(block)).at(place.index - block.first);
  }

  async detail(call: Place): Promise<Detail> {
    const block = this.blockOf(call);
    if (this.lastDetails?.[0] !== block) this.lastDetails = [block, piece(`details/${block.id}`)];
    const { text, stack, queued, submitted } = await this.lastDetails[1];
    const i = call.index - block.first;
    return {
      ...text.values[text.of_call[i]],
      stack: stack.values[stack.of_call[i]],
      queued: queued[i],
      submitted: submitted[i],
    };
  }

  /** Undefined for a kernel that only command buffers launched. */
  kernel(row: number): Promise<Piece.KernelPiece> | undefined {
    const number = this.labels.findIndex((it) => it.kernel_row === row && !it.trouble);
    return number < 0 ? undefined : piece(`kernel/${number}`);
  }

  findings(): Promise<Piece.Findings> {
    // The server reads the whole trace again for these, which must not slow the first picture.
    const drawn = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return (this.checked ??= drawn().then(async () => {
      const findings = await piece<Piece.Findings>("findings");
      if (findings.critical_path) this.addPath(findings.critical_path);
      return findings;
    }));
  }

  stepColour({ kind, name }: { kind: Piece.StepKind; name: string }): string {
    if (kind === "host" || kind === "latency") return COLOURS[kind];
    const text = kind === "command" ? name.replace(/^clEnqueue/, "") : name;
    return this.labels.find((it) => it.name === text && !it.trouble)?.colour ?? COLOURS[kind];
  }

  private addPath(path: Piece.CriticalPath) {
    const process = this.processAt(path, path.end_ns);
    if (!process || path.steps.length === 0) return;
    const { start_ns, end_ns, steps } = path;
    const value: number[] = [];
    for (const [text, alike] of groupBy([...steps.keys()], (i) => stepName(steps[i]))) {
      const step = steps[alike[0]];
      for (const i of alike) value[i] = this.labels.length;
      this.labels.push({ text, name: text, kind: step.kind, colour: this.stepColour(step) });
    }
    const whole = { start_ns, end_ns, count: steps.length, cover: [], values: [], totals: [] };
    const track = new Track(process, process.tracks.length, { kind: "path", blocks: [whole] });
    const [block] = track.blocks;
    const gap = steps.map((step, i) => step.start_ns - (i ? steps[i - 1].end_ns : start_ns));
    const ns = steps.map((step) => step.end_ns - step.start_ns);
    block.leftOut = false;
    block.slices = new Slices(block, { gap, ns, value, links: [] });
    process.tracks.push(track);
  }
}
