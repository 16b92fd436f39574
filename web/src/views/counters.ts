// What the device's counters read.

import type { App } from "../app";
import { type Child, later } from "../dom";

export function counters(app: App): Child {
  // PLACEHOLDER
  return later(app.trace.piece("counters").then(() => null));
}
