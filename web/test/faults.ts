// Scenes of what `clscope sanitize` found, and of a run that hung.

import assert from "node:assert/strict";
import type { Scene } from "./facts";

export const faultsOnTheirLines: Scene = async (user) => {
  const { page } = user;
  await user.tab("Findings");
  const race = page.locator(".finding", { hasText: "kernel missing_barrier has a data race" });
  await race.getByText("Show the line").click();
  const chosen = page.locator(".faults .finding.chosen");
  assert.match(await chosen.innerText(), /missing_barrier has a data race on local tile/);
  const above = await chosen.evaluate((element) => element.previousElementSibling!.textContent);
  assert.match(above ?? "", /\/\/ missing_barrier/);
  const marked = await page.locator(".faults .faulty").allInnerTexts();
  assert.deepEqual(
    marked.map((line) => line.split("// ")[1]),
    ["read_past_end", "missing_barrier", "missing_barrier"],
  );
};

export const hangComesFirst: Scene = async (user) => {
  const text = await user.card("Why it hangs").innerText();
  assert.match(text, /The program hung: clFinish had waited .* a user event that nothing set/);
  assert.match(text, /Fix: Call clSetUserEventStatus/);
};
