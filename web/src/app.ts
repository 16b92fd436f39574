// What a view may ask of the page around it.

import type { Trace } from "./data/trace";
import type { TimelineView } from "./timeline/view";

export interface App {
  trace: Trace;
  /** Goes to a tab, such as `kernels` or `kernels/2`. */
  go(route: string): void;
  /** Goes to the timeline, and gives it to be steered. */
  timeline(): TimelineView;
}
