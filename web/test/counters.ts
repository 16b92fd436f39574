// Scenes for a trace with hardware counters.

import assert from "node:assert/strict";
import type { Scene } from "./facts";

/** Of the recording of tests/programs/bounds.c on an H100. */
export const counters: Scene = async (user) => {
  await user.tab("Counters");
  const rows = await user.rows(user.card("Verdicts"));
  const verdicts = Object.fromEntries(rows.map(([name, , bound]) => [name, bound]));
  assert.deepEqual(verdicts, {
    copy: "Memory",
    madd: "Compute",
    chase: "Latency",
    link: "Latency",
    tiny: "Launch",
  });

  await user.card("Roofline").locator("circle.off-scale").first().hover();
  await user.page.getByRole("tooltip").getByText("It is off the scale").waitFor();
  await user.card("Verdicts").getByText("copy", { exact: true }).click();
  assert.match(await user.card("copy").innerText(), /Bound by memory[^]*DRAM read\s+[\d.]+ [GM]iB/);

  await user.card("copy").getByText("See it on the timeline").click();
  await user.page.keyboard.press("Enter");
  await user.selection("copy");
  await user.page.getByPlaceholder("Search names").blur();
  await user.page.keyboard.press("f");
  await user.page.mouse.move(...(await user.point("DRAM read", 0.5)));
  assert.match(
    await user.page.getByRole("tooltip").innerText(),
    /^DRAM read: (1\.\d+ T|\d{3} G)B\/s/,
  );
};
