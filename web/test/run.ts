// run.js SCENE ADDRESS FACTS: plays a scene for the tests in crates/clscope/tests/e2e/page, which
// record the traces. FACTS is a file of what the command line says of the same trace.

import { readFileSync } from "node:fs";
import { browse } from "./browser";
import type { Facts, Scene } from "./facts";
import * as counters from "./counters";
import * as explain from "./explain";
import * as faults from "./faults";
import * as host from "./host";
import * as inside from "./inside";
import * as resources from "./resources";
import * as timeline from "./timeline";
import * as views from "./views";

const [name, address, facts] = process.argv.slice(2);
const scenes: Record<string, Scene> = {
  ...counters,
  ...explain,
  ...faults,
  ...host,
  ...inside,
  ...resources,
  ...timeline,
  ...views,
};
await browse({ reducedMotion: "reduce" }, async (user, open) => {
  await open(address);
  await scenes[name](user, JSON.parse(readFileSync(facts, "utf8")) as Facts);
});
