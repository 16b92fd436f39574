// A kernel's resources and occupancy, as `report --json` and the pieces `resources/…` have them.

import type { DeviceResources } from "./generated";

/** `resources/RANK`. */
export type ResourcesPiece = DeviceResources[];

export type {
  CodePiece,
  Curve,
  KernelOnDevice as OnDevice,
  LaunchGroup,
  Plots,
  Resource,
  View,
} from "./generated";
