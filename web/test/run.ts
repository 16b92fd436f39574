// run.js SCENE,… ADDRESS FACTS: plays scenes in each browser, for the tests in crates/clscope/tests/e2e/page,
// which record the traces. FACTS is a file of what the command line says of the same trace.

import { readFileSync } from "node:fs";
import * as agreement from "./agreement";
import { BROWSERS, inNewPage } from "./browser";
import type { Facts, Scene } from "./facts";
import * as counters from "./counters";
import * as explain from "./explain";
import * as faults from "./faults";
import * as host from "./host";
import * as inside from "./inside";
import * as links from "./links";
import * as resources from "./resources";
import * as timeline from "./timeline";
import * as troubles from "./troubles";
import * as views from "./views";

const [names, address, facts] = process.argv.slice(2);
const scenes: Record<string, Scene> = {
  ...agreement,
  ...counters,
  ...explain,
  ...faults,
  ...host,
  ...inside,
  ...links,
  ...resources,
  ...timeline,
  ...troubles,
  ...views,
};
for (const [kind, launch] of Object.entries(BROWSERS)) {
  const browser = await launch();
  try {
    for (const name of names.split(",")) {
      console.log(`${name} in ${kind}`);
      await inNewPage(browser, { reducedMotion: "reduce" }, async (user, open) => {
        await open(address);
        await scenes[name](user, JSON.parse(readFileSync(facts, "utf8")) as Facts);
      });
    }
  } finally {
    await browser.close();
  }
}
