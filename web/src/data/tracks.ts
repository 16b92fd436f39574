// Tracks and their blocks, with times counted from the start of the run.

import { firstFrom, runningMax } from "../numbers";
import { isLeftOut } from "./pieces";
import type { BlockPiece, ProcessPiece, SlicesPiece, TrackPiece } from "./types";

export const enum Relation {
  EnqueuedBy,
  Enqueues,
  WaitsFor,
  AwaitedBy,
}

export interface Place {
  track: Track;
  index: number;
}

/** A call, a command, a range, or a span in which the memory in use stayed the same. */
export interface Slice extends Place {
  start: number;
  end: number;
  value: number;
  links: Link[];
}

export interface Link extends Place {
  relation: Relation;
  /** Where the arrow meets the other slice. */
  time: number;
}

function summed(differences: number[]): Float64Array {
  const sums = Float64Array.from(differences);
  for (let i = 1; i < sums.length; i++) sums[i] += sums[i - 1];
  return sums;
}

export class Slices {
  readonly start: Float64Array;
  readonly end: Float64Array;
  readonly reach: Float64Array;
  readonly value: Float64Array;
  private readonly links;

  constructor(
    private readonly block: Block,
    piece: SlicesPiece,
  ) {
    this.value = Float64Array.from(piece.value);
    this.start = new Float64Array(piece.ns.length);
    this.end = new Float64Array(piece.ns.length);
    for (let i = 0, end = block.start; i < piece.ns.length; i++) {
      this.start[i] = end + piece.gap[i];
      this.end[i] = end = this.start[i] + piece.ns[i];
    }
    this.reach = runningMax(this.end);
    this.links = piece.links.map(({ own, track, index, lead }) => ({
      own: summed(own),
      track: Uint32Array.from(track),
      index: summed(index),
      lead: summed(lead),
    }));
  }

  /** The positions, from and short of, among which are all that touch a span of time. */
  within(from: number, to: number): [number, number] {
    return [firstFrom(this.reach, from), firstFrom(this.start, Math.floor(to) + 1)];
  }

  at(position: number): Slice {
    const { track, first } = this.block;
    const [start, links] = [this.start[position], [] as Link[]];
    this.links.forEach(({ own, track: other, index, lead }, relation) => {
      for (let i = firstFrom(own, position); own[i] === position; i++) {
        const place = { track: track.process.tracks[other[i]], index: index[i] };
        links.push({ ...place, relation, time: start + lead[i] });
      }
    });
    const [end, value] = [this.end[position], this.value[position]];
    return { track, index: first + position, start, end, value, links };
  }
}

export class Block {
  readonly start: number;
  readonly end: number;
  /** The last part of its pieces' names. */
  readonly id: string;
  /** Only its sketch and totals can be had. */
  leftOut: boolean;
  slices?: Slices;

  constructor(
    readonly track: Track,
    number: number,
    /** The index in the track of its first slice. */
    readonly first: number,
    readonly piece: BlockPiece,
  ) {
    const { process } = track;
    this.start = piece.start_ns - process.piece.origin_ns;
    this.end = piece.end_ns - process.piece.origin_ns;
    this.id = `${process.number}/${track.number}/${number}`;
    this.leftOut = isLeftOut(`slices/${this.id}`);
  }
}

export class Track {
  readonly kind: TrackPiece["kind"];
  readonly blocks: Block[];
  readonly count: number;
  private readonly reach: Float64Array;

  constructor(
    readonly process: Process,
    readonly number: number,
    readonly piece: TrackPiece,
  ) {
    let first = 0;
    this.kind = piece.kind;
    this.blocks = piece.blocks.map(
      (block, number) => new Block(this, number, (first += block.count) - block.count, block),
    );
    this.count = first;
    this.reach = runningMax(this.blocks.map((block) => block.end));
  }

  /** Whether its slices are events of the trace, which are counted and searched. */
  get holdsEvents(): boolean {
    return !["memory", "path", "samples"].includes(this.kind);
  }

  /** The label of a slice, if its block has been read. */
  valueAt(index: number): number | undefined {
    const block = this.blocks.at(Math.floor(index / this.blocks[0].piece.count));
    return block?.slices?.value[index - block.first];
  }

  within(from: number, to: number): Block[] {
    const first = firstFrom(this.reach, from);
    let last = first;
    while (last < this.blocks.length && this.blocks[last].start <= to) last++;
    return this.blocks.slice(first, last);
  }
}

export class Process {
  readonly tracks: Track[];
  readonly name: string;

  constructor(
    readonly number: number,
    readonly piece: ProcessPiece,
  ) {
    this.tracks = piece.tracks.map((track, number) => new Track(this, number, track));
    this.name = processName(piece);
  }
}

export const processName = ({ rank, pid }: { rank: number | null; pid: number }) =>
  rank === null ? `Process ${pid}` : `Rank ${rank}`;
