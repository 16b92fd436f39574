// Scenes of the lines that `clscope explain` has measured.

import assert from "node:assert/strict";
import type { Scene } from "./facts";

export const explainedLines: Scene = async (user) => {
  const { page } = user;
  const marked = (pane: string) => page.getByLabel(pane, { exact: true }).locator(".row.own");
  await user.tab("Findings");
  const finding = page.locator(".finding", { hasText: "kernel columns has bank conflicts" });
  await finding.getByText("Show the line").click();
  await marked("Source").waitFor();
  assert.match(await marked("Source").innerText(), /bank-conflict/);
  assert.match((await marked("PTX").allInnerTexts()).join(), /ld\.shared/);
  assert.match((await marked("Machine code").allInnerTexts()).join(), /LDS/);
  assert.match(await page.locator(".line-facts").innerText(), /134,217,728 passes/);

  await page.getByLabel("Machine code").locator(".row", { hasText: "BAR.SYNC" }).click();
  assert.match(await marked("Source").innerText(), /barrier\(/);
  await user.card("Measured kernels").getByText("literals").click();
  await user.card("Problems").getByText("Double precision").waitFor();
};
