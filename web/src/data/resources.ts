// A kernel's resources and occupancy, as `report --json` and the pieces `resources/…` have them.

import type { Maybe } from "./types";

export type Resource = "group_size" | "registers" | "scalar_registers" | "local_bytes";

interface Estimate {
  occupancy: number;
  groups_per_unit: number;
  waves_per_unit: number;
  max_waves_per_unit: number;
}

export interface LaunchGroup {
  group_size: Maybe;
  local_bytes: Maybe;
  count: number;
  total_ns: Maybe;
  theoretical: Estimate | null;
  at_best: Estimate | null;
}

export interface OnDevice {
  device: string | null;
  architecture: string | null;
  registers: Maybe;
  scalar_registers: Maybe;
  spill_bytes: Maybe;
  local_bytes: Maybe;
  private_bytes: Maybe;
  max_group_size: Maybe;
  preferred_multiple: Maybe;
  required_group_size: number[] | null;
  arguments: string[] | null;
  counted_by: string | null;
  approximate: boolean;
  no_occupancy: string | null;
  launches: LaunchGroup[];
}

export interface Curve {
  resource: Resource;
  current: number;
  /** Each occupancy holds up to and including its value. */
  steps: [number, number][];
}

export interface Plots {
  curves: Curve[];
  limits: string | null;
  changes: string | null;
}

export type View = "source" | "log" | "il" | "ptx" | "machine";

/** `resources/RANK`: by device, and within it by launch. */
export type ResourcesPiece = { plots: (Plots | null)[]; views: View[] }[];

/** `resources/RANK/DEVICE/VIEW`. */
export type CodePiece = { text: string } | { lacking: string };
