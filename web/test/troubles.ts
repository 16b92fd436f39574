// What failed or never finished, on scenes of tests/programs/viewer.c.

import assert from "node:assert/strict";
import { duration } from "../src/units";
import { nanoseconds } from "./browser";
import type { Scene } from "./facts";

export const failedCommand: Scene = async (user) => {
  await user.tab("Timeline");
  for (const query of ["bump", "kind:failed kind:kernel"]) {
    await user.find(query);
    assert.equal((await user.selection("bump")).Duration, "unknown, because it failed");
    assert.equal(await user.matches(), "1 match");
  }
  await user.tab("Calls");
  await user.card("Errors").getByText("its command").click();
  await user.page.keyboard.press("Enter");
  assert.equal((await user.selection("clEnqueueNDRangeKernel"))["Its command"], "bump");
  await user.panel.getByText("Call, its command failed").waitFor();
};

export const unfinished: Scene = async (user, { report }) => {
  const { page } = user;
  await user.tab("Ranges");
  const [[, time, number]] = await user.rows(user.card("Ranges"));
  assert.deepEqual(
    [time, number],
    [`≥ ${duration(report.ranges[0].host_ns)}`, "1, 1 never closed"],
  );
  await user.tab("Timeline");
  await user.find("kind:unfinished");
  assert.match((await user.selection("solve")).Duration, /never closed/);
  assert.equal(await user.matches(), "5 matches");
  await user.find("clFinish");
  const { Duration } = await user.selection("clFinish");
  assert.equal(nanoseconds(Duration), report.calls_in_flight[0].elapsed_ns);

  await user.find("spin");
  assert.match((await user.selection("spin")).Duration, /had not finished/);
  for (const [key, name] of [
    [".", "bump"],
    [".", "spin"],
    [",", "bump"],
  ]) {
    await page.keyboard.press(key);
    await user.selection(name);
  }
};
