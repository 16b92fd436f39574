// Scenes on the timeline.

import assert from "node:assert/strict";
import { COLOURS } from "../src/colours";
import { count, duration } from "../src/units";
import { nanoseconds, type User } from "./browser";
import type { Scene } from "./facts";

const near = (a: number, b: number, slack: number) =>
  assert(Math.abs(a - b) <= slack, `${a} is not ${b}`);

/** The rows of a range over the whole run, by name. */
async function wholeRange(user: User): Promise<Map<string, string[]>> {
  await user.page.keyboard.press("0");
  const [[right, y], [left]] = [await user.point("Host", 0.999), await user.point("Host", -0.05)];
  await user.page.keyboard.down("Shift");
  await user.drag([right, y], [left, y]);
  await user.page.keyboard.up("Shift");
  return new Map((await user.rows(user.panel)).map((row) => [row[0], row]));
}

export const slices: Scene = async (user, { calls }) => {
  const { page } = user;
  await user.tab("Timeline");
  const names = (await user.names()).filter((name) => name !== "Critical path");
  assert.deepEqual(
    names.map((name) => name.replace(/Thread \d+/, "Thread")),
    [
      "Host",
      "Main thread",
      "Thread",
      "Device #1",
      "Sub-device #2",
      "queue#1",
      "Sub-device #3",
      "queue#2",
      "Memory in use",
    ],
  );
  await page.getByText("<b>helper</b> · 7 calls").waitFor();
  await page.getByText("peak 1.00 MiB").waitFor();

  await user.find("spin");
  await user.selection("spin");
  await page.getByPlaceholder("Search names").fill("");
  await page.getByPlaceholder("Search names").blur();
  await page.keyboard.press("f");
  await page.keyboard.press("Escape");
  const middle = await user.point("queue#2", 0.7);
  assert.equal(await user.colourAt(middle), COLOURS.kernel);
  await page.mouse.move(...middle);
  await page.getByRole("tooltip").getByText("spin").waitFor();
  await page.mouse.click(...middle);
  const spin = await user.selection("spin");
  const call = calls.find((call) => call.command?.kernel === "spin")!;
  assert.equal(nanoseconds(spin.Duration), call.command!.end_ns - call.command!.start_ns);
  assert.deepEqual(
    [spin.Queue, spin[0], spin[1], spin.global_work_size, spin["Waited for"], spin["Awaited by"]],
    ["queue#2 on device#3", "buffer#1", "12345", "[64]", "WriteBuffer", "ReadBuffer"],
  );
  await page.getByLabel("Arrows").uncheck();
  assert.equal(
    (await user.view()).arrows,
    3,
    "its call, what it waited for, and what waited for it",
  );

  await user.panel.getByRole("button", { name: "clEnqueueNDRangeKernel" }).click();
  const launch = await user.selection("clEnqueueNDRangeKernel");
  assert.equal(
    nanoseconds(spin.Start) - nanoseconds(launch.Start),
    call.command!.start_ns - call.start_ns,
  );
  assert.deepEqual([launch.Status, launch["Its command"]], ["CL_SUCCESS", "spin"]);
  await page.keyboard.press(".");
  assert.equal((await user.selection("clSetKernelArg")).arg_value, "1");

  await user.find("kind:failed");
  await user.panel.getByText("CL_INVALID_ARG_INDEX").waitFor();
  assert.equal(await user.matches(), "1 match");
  await page.getByLabel("Arrows").check();
  await page.keyboard.press("Escape");
  await page.keyboard.press("0");
  assert.equal((await user.view()).arrows, 5, "three calls and two waits");
  await page.getByRole("button", { name: "Device #1", exact: true }).click();
  assert(!(await user.names()).includes("queue#1"));
};

export const moving: Scene = async (user) => {
  const { page } = user;
  await user.tab("Timeline");
  const whole = await user.view();
  const point = await user.point("Main thread", 0.75);
  const pixel = whole.span / 1000;
  await page.mouse.move(...point);
  await page.mouse.wheel(0, -400);
  await page.waitForFunction(
    () => document.querySelector<HTMLElement>(".tracks")!.dataset.from !== "0",
  );
  const zoomed = await user.view();
  assert(zoomed.span < whole.span / 2);
  near(zoomed.from + 0.75 * zoomed.span, 0.75 * whole.span, pixel);

  await user.drag(point, await user.point("Main thread", 0.95));
  const dragged = await user.view();
  near(dragged.from, zoomed.from - 0.2 * zoomed.span, pixel);
  for (const [key, span, shift] of [
    ["d", 1, 1 / 8],
    ["a", 1, -1 / 8],
    ["w", 1 / 1.4],
    ["s", 1.4],
  ] as const) {
    const before = await user.view();
    await page.keyboard.press(key);
    const after = await user.view();
    near(after.span, before.span * span, 1);
    if (shift) near(after.from, before.from + shift * before.span, 1);
  }
  await page.getByRole("button", { name: "Show the whole run" }).click();
  assert.deepEqual(await user.view(), whole);

  const map = (await page.locator("canvas.map").boundingBox())!;
  await user.drag([map.x + map.width * 0.25, map.y + 9], [map.x + map.width * 0.5, map.y + 9]);
  near((await user.view()).from, whole.span / 4, pixel);
  await user.tab("Calls");
  await page.goBack();
  near((await user.view()).span, whole.span / 4, 2 * pixel);

  const empty = await user.point("Host", 0.001);
  const light = await user.colourAt(empty);
  await page.getByTitle("Light or dark").click();
  await user.settled();
  assert(light > "#e0" && (await user.colourAt(empty)) < "#30");
};

/** The run has 30,000 launches of `bump`, each with its number as its argument, and then `spin`. */
export const manyBlocks: Scene = async (user, { report }) => {
  await user.tab("Timeline");
  const rows = await wholeRange(user);
  const bump = report.kernels.find((kernel) => kernel.name === "bump")!;
  const figures = [bump.total_ns, bump.min_ns, bump.max_ns].map(duration);
  const [, , total, , launches, shortest, longest] = rows.get("bump")!;
  assert.deepEqual([total, shortest, longest, launches], [...figures, "30,000"]);
  for (const { name, count: calls } of report.calls)
    assert.equal(rows.get(name)?.[4], count(calls), name);

  await user.page.keyboard.press("Escape");
  await user.find('"bump"');
  assert.equal(await user.matches(), "30,000 matches");
  assert.equal((await user.selection("bump"))[1], "0");
  for (const [button, argument] of [
    ["Next", "1"],
    ["Previous", "0"],
    ["Previous", "29999"],
    ["Previous", "29998"],
  ]) {
    await user.page.getByRole("button", { name: `${button} match` }).click();
    await user.card("Kernel arguments").getByText(argument, { exact: true }).last().waitFor();
    assert.equal((await user.selection("bump"))[1], argument);
  }
  await user.page.keyboard.press("f");
  const ruler = (await user.page.locator("canvas.ruler").boundingBox())!;
  await user.drag(
    [ruler.x + ruler.width * 0.4, ruler.y + 9],
    [ruler.x + ruler.width * 0.6, ruler.y + 9],
  );
  const part = (await user.rows(user.panel)).find((row) => row[0] === "bump")!;
  assert.deepEqual([part[3], part[4]], ["100%", "1"]);
};

/** The same run, in a file that is too small for it. */
export const leftOut: Scene = async (user) => {
  await user.page.getByText(/events only in outline.*left out to keep this file small/).waitFor();
  await user.card("Kernels").getByText("spin").click();
  await user.card("Launch").waitFor();
  assert.equal(await user.page.locator(".chart").count(), 0, "one launch has no spread or course");
  await user.card("Launch").locator("tbody tr").click();
  assert.equal((await user.selection("spin"))[1], "500000", "the slowest launch is kept whole");
  assert.equal((await wholeRange(user)).get("bump")?.[4], "30,000");

  // Wherever bump's slowest launch fell, its block is kept, so some other launch is looked for.
  const gone = user.panel.getByText("This was left out to keep this file small");
  for (let part = 0.85; part > 0 && (await gone.count()) === 0; part -= 0.1) {
    await user.tab("Kernels");
    await user.card("Kernels").getByText("bump").click();
    const points = user.card("Launches over time").locator("circle");
    await points.first().waitFor();
    await points.nth(Math.floor((await points.count()) * part)).dispatchEvent("click");
    await user.panel.locator(".notice, [aria-label=Arguments]").waitFor();
  }
  await user.page.getByText("Hatched parts are an outline").waitFor();
  await user.find('"bump"');
  await user.page.getByText(/^Skipped [\d,]+ matches that were left out/).waitFor();
  assert.match(await user.matches(), /^30,000 matches, of which [\d,]+ are not in this file/);
};

export const reusedEvents: Scene = async (user) => {
  await user.tab("Timeline");
  assert.equal((await user.view()).arrows, 22 + 1, "each launch's call, and one wait");
};

export const killed: Scene = async (user) => {
  await user.page.getByText(/In flight: clFinish/).waitFor();
  await user.tab("Timeline");
  await user.find("kind:unfinished kind:wait");
  assert.match((await user.selection("clFinish")).Duration, /never returned/);
  await user.page.keyboard.press(",");
  assert.match((await user.selection("clEnqueueNDRangeKernel")).Command, /Unfinished/);
};
