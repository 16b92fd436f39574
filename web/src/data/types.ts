// The pieces that crates/report/src/viewer makes. Times are nanoseconds, and unknown is null.
// `generated.ts` comes from their Rust types, by way of `schema.json`.

import type * as Rust from "./generated";

export type {
  Block as BlockPiece,
  CallSite,
  CallText,
  CriticalPath,
  Details as DetailsPiece,
  Device,
  DeviceStack,
  DeviceSummary as DeviceRow,
  FaultySource,
  Finding,
  Findings,
  Frame,
  HostActivity,
  HostFunction,
  HostPiece,
  HostTime,
  KernelLaunches as KernelPiece,
  KernelSummary as KernelRow,
  Label as LabelPiece,
  Launch,
  Launches,
  Overview as Summary,
  ProcessSummary as ProcessRow,
  ProcessTracks as ProcessPiece,
  RangeSummary as RangeRow,
  RankSummary as RankRow,
  Stack,
  StepKind,
  Timeline as TimelinePiece,
} from "./generated";

export type SlicesPiece = Omit<Rust.Slices, "links"> & { links: Rust.Links[] };

export type Maybe = number | null;

/** Hosts may give their processes the same id. */
export type Who = Pick<Rust.ProcessSummary, "pid" | "rank">;

export type Totals = Pick<
  Rust.TransferSummary,
  "count" | "timed" | "bytes" | "total_ns" | "timed_bytes"
>;

/** The viewer adds the critical path itself. */
export type LabelKind = Rust.LabelKind | Rust.StepKind;

export interface TrackPiece {
  kind: Rust.Track["kind"] | "path";
  tid?: number;
  queue?: number;
  subtrack?: number;
  blocks: Rust.Block[];
}
