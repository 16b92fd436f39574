// What things are coloured. These read well under dark text, on the light theme and the dark.

import type { LabelKind } from "./data/types";

export const COLOURS = {
  build: "#f2b450",
  wait: "#9db7e8",
  transfer_call: "#7fd1b2",
  enqueue: "#b3a4f4",
  call: "#a5b1c2",
  failed: "#f4776f",
  unfinished: "#f59a7c",
  kernel: "#64a1f9",
  host_to_device: "#52c78e",
  device_to_host: "#f08fb6",
  device_to_device: "#dfc65c",
  command: "#93c4b9",
  range: "#d6c7a4",
  mark: "#ee9455",
  host: "#c6ccd6",
  running: "#b9d39b",
  waiting: "#d9d4e6",
  compile: "#f2b450",
  latency: "#e6a890",
} satisfies Record<LabelKind | "failed" | "unfinished", string>;

export const SLICE_TEXT = "#101828";

const KERNELS = [
  "#64a1f9",
  "#54c8de",
  "#b48ef6",
  "#f6a56d",
  "#8e9efb",
  "#a8d165",
  "#de8ee2",
  "#6fb9e9",
];
const SOFT = [
  "#e9cf9c",
  "#b7dab0",
  "#f0bcb4",
  "#aed6e4",
  "#d7c0e8",
  "#dcdc9e",
  "#b5c6f0",
  "#ecbfd8",
];

/** By its place in the table of kernels, so that the leading ones all differ. */
export const kernelColour = (rank: number) => KERNELS[rank % KERNELS.length];

/** By name. Digits are left out, so that "step 1" and "step 2" look alike. */
export function softColour(name: string): string {
  let hash = 0;
  for (const letter of name.replace(/\d/g, "")) hash = (hash * 31 + letter.charCodeAt(0)) % 65521;
  return SOFT[hash % SOFT.length];
}
