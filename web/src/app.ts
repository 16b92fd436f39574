// What a view may ask of the viewer around it.

import type { Trace } from "./data/trace";
import type { Place } from "./data/tracks";
import type { DeviceRow, Finding, ProcessRow, Who } from "./data/types";

/** How other views steer the timeline. */
export interface Navigation {
  /** `query` is one of `data/search.ts`. */
  find(query: string): void;
  frameSelection(): void;
  showCall(first: Finding["first"]): void;
  showPlace(place: Place, from: number, to: number): void;
  showDevice(device: DeviceRow): void;
  showProcess(process: ProcessRow): void;
  showRange(who: Who, startNs: number, endNs: number): void;
}

export interface App {
  trace: Trace;
  /** Goes to a tab, such as `kernels` or `kernels/2`. */
  go(route: string): void;
  /** Goes to the timeline, and gives it to be steered. */
  timeline(): Navigation;
}
