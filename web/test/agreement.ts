// The viewer's figures beside those of the text report, on scenes of tests/programs/viewer.c.

import assert from "node:assert/strict";
import { bytes } from "../src/units";
import type { Scene } from "./facts";

/** The cells of the row that starts with `name`, in the text's table whose heading starts with `title`. */
function cells(text: string, title: string, name: string): string[] {
  const table = text.split("\n\n").find((part) => part.startsWith(title)) ?? assert.fail(title);
  const line = table.split("\n").find((line) => line.includes(name)) ?? assert.fail(name);
  return line.trim().split(/ {2,}/);
}

export const agreement: Scene = async (user, { report, check, text }) => {
  const { page } = user;
  await user.tab("Kernels");
  for (const [name, total, share, launches, , median, p95] of await user.rows(user.card("Kernels")))
    assert.deepEqual(
      [launches, total, share, median, p95],
      cells(text, "Kernels", name).slice(1, 6),
    );
  await user.tab("Calls");
  for (const [name, total, calls] of await user.rows(user.card("Calls")))
    assert.deepEqual([calls, total], cells(text, "Calls", `${name} `).slice(1, 3));

  await user.tab("Memory");
  const [[largest, size, , life]] = await user.rows(user.card("Memory objects"));
  assert.deepEqual([largest, size, life === "never released"], ["image#1", "16.0 MiB", false]);
  await user.card("Memory objects").getByText("image#1").click();
  await user.selection("clCreateImage");
  await page.getByText(`peak ${bytes(report.peak_memory_bytes)}`).waitFor();
  await user.tab("Call sites");
  const sites = await user.rows(user.card("Call sites"));
  assert(sites.find((row) => row[1] === "clCreateImage")!.includes("16.0 MiB"));

  await user.tab("Transfers");
  const map = (await user.rows(user.card("Other commands"))).find(([name]) => name === "Map")!;
  assert.deepEqual([map.at(-1), cells(text, "Transfers", " map").at(-1)], ["–", "-"]);
  await user.card("Other commands").getByText("Map", { exact: true }).click();
  await page.keyboard.press("Enter");
  assert.equal((await user.selection("MapBuffer")).Size, "4.00 KiB");

  await user.tab("Findings");
  const finding = check.findings.find(({ message }) => message.includes("CL_INVALID_ARG_INDEX"))!;
  assert.equal(finding.count, 3);
  await page
    .locator(".finding", { hasText: "CL_INVALID_ARG_INDEX" })
    .getByText("3 times")
    .waitFor();
};

export const sampled: Scene = async (user, { text }) => {
  const shown = async (card: string, column: number) =>
    (await user.column(user.card(card), column))[0];
  const pairs = [
    [await shown("Kernels", 1), cells(text, "Kernels", "bump")[2], /±/],
    [await shown("Devices", 1), cells(text, "Devices", "device#1")[2], /^≥/],
    [await shown("Ranges", 3), cells(text, "Ranges", "all")[3], /^≥/],
    [await shown("Call sites", 2), cells(text, "Call sites", "bump")[3], /^≈/],
  ] as const;
  for (const [viewer, report, mark] of pairs) {
    assert.equal(viewer, report);
    assert.match(viewer, mark);
  }
  assert.match(await user.page.locator(".tile", { hasText: "Kernel time" }).innerText(), /≈/);
};
