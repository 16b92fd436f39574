// The pieces that crates/report/src/page makes. Times are nanoseconds, and unknown is null.

import type { OnDevice } from "./resources";

export type Maybe = number | null;

export interface Frame {
  function: string | null;
  file: string | null;
  line: Maybe;
  module?: string | null;
  address?: Maybe;
}

export interface HostTime {
  compiling_ns: number;
  waiting_for_kernels_ns: number;
  transferring_ns: number;
  waiting_unknown_ns: number;
  other_calls_ns: number;
  own_code_ns: number;
  not_recorded_ns: number;
}

export interface Device {
  id: string | null;
  name: string | null;
  parent: string | null;
  compute_units: Maybe;
}

/** Hosts may give their processes the same id. */
export interface Who {
  pid: number;
  rank: Maybe;
}

export interface DeviceRow extends Device, Who {
  wall_ns: number;
  commands: number;
  busy_ns: Maybe;
  longest_idle_ns: Maybe;
  longest_idle_start_ns: Maybe;
}

export interface KernelRow {
  name: string;
  program: string | null;
  options: string | null;
  count: number;
  timed: number;
  total_ns: Maybe;
  estimated: boolean;
  total_error_ns: Maybe;
  min_ns: Maybe;
  median_ns: Maybe;
  p95_ns: Maybe;
  max_ns: Maybe;
  shapes: { global: number[]; local: number[] | null; count: number }[];
  occupancy: Maybe;
  resources: OnDevice[];
}

export interface Totals {
  count: number;
  timed: number;
  bytes: Maybe;
  total_ns: Maybe;
  timed_bytes: Maybe;
}

export interface ProcessRow {
  pid: number;
  host: string;
  rank: Maybe;
  command: string[];
  start_ns: number;
  end_ns: number;
  host_time: HostTime;
  memory: {
    peak_bytes: number;
    allocations: number;
    unreleased_bytes: number;
    unreleased_count: number;
  };
}

export interface RangeRow {
  name: string;
  count: number;
  host_ns: number;
  commands: number;
  device_ns: Maybe;
}

export interface RankRow {
  rank: number;
  host: string;
  wall_ns: number;
  launches: number;
  kernel_ns: Maybe;
  transfer_ns: Maybe;
  waiting_ns: number;
}

export interface DeviceStack {
  name: string;
  count: number;
  timed: number;
  total_ns: number;
  stack: Frame[];
}

export interface CallSite {
  site: Frame;
  name: string;
  count: number;
  commands: number;
  total_ns: Maybe;
  estimated: boolean;
  host_ns: number;
  errors: number;
  allocated_bytes: number;
}

/** `report --json`, and the sentences of the text summary. */
export interface Summary {
  headline: string;
  incompleteness: string[];
  caveats: string[];
  command: string[];
  wall_ns: number;
  empty: { message: string } | null;
  host_time: HostTime;
  devices: DeviceRow[];
  kernels: KernelRow[];
  transfers: (Totals & { direction: LabelKind })[];
  other_commands: (Totals & { kind: string })[];
  commands: { count: number };
  peak_memory_bytes: number;
  calls: { name: string; count: number; errors: number; total_ns: number }[];
  errors: { name: string; status: string | null; in_command: boolean; count: number }[];
  processes: ProcessRow[];
  device_stacks: DeviceStack[];
  call_sites: CallSite[];
  ranges: RangeRow[];
  marks: { name: string; count: number }[];
  ranks: RankRow[];
  /** With several ranks or hosts: how even they are, and how well their clocks agree. */
  verdict: string | null;
  alignment: string | null;
}

export interface Finding {
  rule: string;
  severity: "error" | "warning" | "note";
  message: string;
  fix: string;
  detail: string | null;
  count: number;
  processes: number;
  saving_ns: Maybe;
  first: Who & {
    function: string;
    tid: number;
    start_ns: number;
    end_ns: number;
    source: Frame | null;
  };
}

export type StepKind = "host" | "call" | "kernel" | "command" | "latency";

export interface CriticalPath extends Who {
  start_ns: number;
  end_ns: number;
  parts: { kind: StepKind; name: string; count: number; total_ns: number }[];
  steps: { kind: StepKind; name: string; start_ns: number; end_ns: number }[];
  steps_left_out: number;
}

/** `check --json`. */
export interface Findings {
  findings: Finding[];
  skipped: { rule: string; reason: string }[];
  critical_path: CriticalPath | null;
}

export type LabelKind =
  | "build"
  | "wait"
  | "transfer_call"
  | "enqueue"
  | "call"
  | "failed"
  | "unfinished"
  | "kernel"
  | "host_to_device"
  | "device_to_host"
  | "device_to_device"
  | "command"
  | "range"
  | "mark"
  | "host"
  | "latency";

export interface BlockPiece {
  start_ns: number;
  end_ns: number;
  count: number;
  /** For equal bins of time: how much is covered, of 255, and by which label or how many bytes. */
  cover: number[];
  values: number[];
  totals: [label: number, count: number, total: number, shortest: number, longest: number][];
}

export interface TrackPiece {
  /** The viewer adds the critical path itself. */
  kind: "calls" | "ranges" | "commands" | "memory" | "path";
  tid?: number;
  queue?: number;
  lane?: number;
  blocks: BlockPiece[];
}

interface Allocation {
  id: string;
  bytes: number;
  call: { track: number; index: number };
  created_ns: number;
  released_ns: Maybe;
}

export interface ProcessPiece {
  pid: number;
  host: string;
  rank: Maybe;
  command: string[];
  origin_ns: number;
  end_ns: number;
  thread_names: Record<number, string | undefined>;
  devices: Device[];
  queues: { id: string; device: string | null; out_of_order: boolean; untimed: number }[];
  allocations: Allocation[];
  tracks: TrackPiece[];
}

export interface TimelinePiece {
  block_size: number;
  labels: [
    text: string,
    kind: LabelKind,
    kernel: [program: string | null, options: string | null] | null,
  ][];
  processes: ProcessPiece[];
}

export interface SlicesPiece {
  gap: number[];
  ns: number[];
  value: number[];
  links: { own: number[]; track: number[]; index: number[]; lead: number[] }[];
}

export interface Said {
  status: string | null;
  result: string | null;
  arguments: [string, string][];
  kernel_arguments: string[];
  bytes: Maybe;
  fate: string | null;
  command_status: string | null;
}

export interface Stack {
  frames: Frame[];
  site: Maybe;
}

interface Column<T> {
  values: T[];
  of_call: number[];
}

export interface DetailsPiece {
  said: Column<Said>;
  stack: Column<Stack | null>;
  queued: number[];
  submitted: number[];
}

export interface Launch {
  process: number;
  track: number;
  index: number;
  start_ns: number;
  ns: number;
}

export interface Launches {
  edges: number[];
  bars: number[];
  logarithmic: boolean;
  points: { count: number; min_ns: number; mean_ns: number; slowest: Launch }[];
  slowest: Launch[];
}

export interface KernelPiece {
  launches: Launches;
  source: string | null;
}
