// Links and the address, on the scene `alike` of tests/programs/viewer.c.

import assert from "node:assert/strict";
import type { User } from "./browser";
import type { Scene } from "./facts";

const row = (user: User, card: string, text: string) =>
  user.card(card).locator("tbody tr", { hasText: text });

export const identity: Scene = async (user, { report }) => {
  const { page } = user;
  assert((await user.column(user.card("Kernels"), 0)).includes("twin (program#3)"));
  for (const [program, launches] of [
    ["program#2", 3],
    ["program#3", 5],
  ] as const) {
    await user.tab("Kernels");
    await row(user, "Kernels", `twin (${program})`).click();
    assert.deepEqual(await user.column(user.card("Launched from"), 3), [`${launches}`]);
    assert.match(
      await user.card("Source").locator(".own").innerText(),
      /^kernel void twin.*\{ data/,
    );
    await page.getByRole("button", { name: "Find on the timeline" }).click();
    assert.equal(await user.matches(), `${launches} matches`);
    await page.goBack();
    await row(user, "Launched from", "viewer.c").click();
    assert.match(await user.matches(), new RegExp(`^${launches} matches from viewer.c:\\d+$`));
  }
  await user.tab("Kernels");
  await row(user, "Kernels", "bump").click();
  await user.card("Launched from").getByText("Show 2 more").click();
  assert.equal((await user.rows(user.card("Launched from"))).length, 12);

  assert.equal(report.errors.length, 3);
  for (const { status, count } of report.errors) {
    await user.tab("Calls");
    await row(user, "Errors", status!).click();
    assert.match(await user.matches(), new RegExp(`^${count} match`), status!);
  }
  await user.find("kind:build kind:failed");
  assert.equal((await user.selection("clBuildProgram")).Status, "CL_BUILD_PROGRAM_FAILURE");
  await user.tab("Transfers");
  await row(user, "Other commands", "Unmap").click();
  assert.equal(await user.matches(), "1 match");
  await user.find('"BUMP"');
  assert.match(await user.matches(), /^No match/);

  await user.find('"bump"');
  await user.selection("bump");
  await page.keyboard.press("f");
  const ruler = (await page.locator("canvas.ruler").boundingBox())!;
  const at = (part: number): [number, number] => [ruler.x + ruler.width * part, ruler.y + 9];
  await user.settled();
  await user.drag(at(0.45), at(0.55));
  await user.panel.locator("tbody tr", { hasText: "bump" }).click();
  assert.equal(await user.matches(), "1 match", "only the launch in the range");

  await user.tab("Overview");
  await user.card("Devices").locator("tbody td").first().click();
  await page.locator(".name[aria-current=true]", { hasText: "Device #1" }).waitFor();
};

export const history: Scene = async (user) => {
  const { page } = user;
  const whole = async () => [Math.round((await user.view()).from), await user.matches()];
  await user.tab("Timeline");
  await user.find("bump");
  const launch = await user.selection("bump");
  await page.keyboard.press("f");
  const zoomed = await whole();
  await page.reload();
  assert.deepEqual([await user.selection("bump"), await whole()], [launch, zoomed]);

  await user.panel.getByRole("button", { name: "clEnqueueNDRangeKernel" }).click();
  const call = await user.selection("clEnqueueNDRangeKernel");
  await page.goBack();
  assert.deepEqual([await user.selection("bump"), await whole()], [launch, zoomed]);
  await page.goForward();
  assert.deepEqual(await user.selection("clEnqueueNDRangeKernel"), call);

  await user.tab("Kernels");
  const kernels = user.card("Kernels");
  await kernels.getByRole("button", { name: "Launches" }).click();
  await kernels.getByPlaceholder("Filter").fill("nothing like it");
  await kernels.getByText("None of the 3 rows contains").waitFor();
  await kernels.getByPlaceholder("Filter").fill("twin");
  await kernels.locator("tbody tr").first().click();
  await user.card("Source").waitFor();
  await page.goBack();
  assert.deepEqual(await user.column(kernels, 3), ["5", "3"]);
  await kernels.getByPlaceholder("Filter").fill("program#1");
  assert.deepEqual(await user.column(kernels, 0), ["bump"]);

  await user.tab("Call sites");
  const [line] = (await user.column(user.card("Call sites"), 0))[0].split(" ");
  await user.card("Call sites").getByPlaceholder("Filter").fill(`${line} `);
  assert((await user.column(user.card("Call sites"), 0)).every((it) => it.startsWith(line)));

  await user.tab("Findings");
  await user.card("Critical path").locator("tbody tr").first().click();
  await user.settled();
  const range = await user.panel.locator("h2").innerText();
  await page.reload();
  await user.selection(range);
  await user.tab("Calls");
  await row(user, "Calls", "clFinish").click();
  assert.equal((await user.view()).from, 0, "the finding's span is gone");
};

export const smallWindow: Scene = async (user) => {
  const { page } = user;
  await page.setViewportSize({ width: 1366, height: 625 });
  await user.tab("Timeline");
  await page.getByLabel("By kernel").check();
  await user.find('"MapBuffer"');
  await user.selection("MapBuffer");
  for (const key of ["f", "s", "s", "s", "Escape"]) await page.keyboard.press(key);
  await page.locator(".rows").evaluate((rows) => (rows.scrollTop = 0));
  const [point, before] = [await user.point("Other commands", 0.5), await user.view()];
  await page.mouse.click(...point);
  await user.selection("MapBuffer");
  const [top, [, y]] = [
    (await user.panel.boundingBox())!.y,
    await user.point("Other commands", 0.5),
  ];
  assert(y < top && top < point[1], "the row moves out from under the panel");
  await page.keyboard.press("Escape");
  await user.doubleClick(...(await user.point("Other commands", 0.5)));
  assert((await user.view()).span < before.span / 2, "a double-click zooms");

  await page.keyboard.press("0");
  const ruler = (await page.locator("canvas.ruler").boundingBox())!;
  const at = (part: number): [number, number] => [ruler.x + ruler.width * part, ruler.y + 9];
  const { span } = await user.view();
  await user.drag(at(0.2), at(1));
  const range = await user.panel.locator("h2").innerText();
  await user.doubleClick(at(0.5)[0], (await user.canvas.boundingBox())!.y + 20);
  await user.selection(range);
  assert((await user.view()).span < 0.95 * span);

  await user.panel.locator("tbody tr").first().focus();
  await page.keyboard.press("ArrowDown");
  await page.waitForFunction(() => document.querySelector(".sections")!.scrollTop > 0);
  await page.keyboard.press("Escape");
  await page.locator(".rows").evaluate((rows) => (rows.scrollTop = 0));
  await page.getByRole("button", { name: "Host", exact: true }).focus();
  for (const expanded of ["false", "true"]) {
    await page.keyboard.press("Enter");
    await page.locator(`.name:focus[aria-expanded=${expanded}]`).waitFor();
  }
};

export const byKernel: Scene = async (user) => {
  const { page } = user;
  await user.tab("Timeline");
  await page.getByLabel("By kernel").check();
  await user.settled();
  await page.reload();
  await user.canvas.waitFor();
  const rows = (await user.names()).filter((name) => /twin|bump|queue|Other/.test(name));
  assert.deepEqual(rows.sort(), ["Other commands", "bump", "twin (program#2)", "twin (program#3)"]);
  await user.find("twin (program#2)");
  const { Start } = await user.selection("twin (program#2)");
  await page.keyboard.press("f");
  await page.keyboard.press("Escape");
  await page.getByPlaceholder("Search names").fill("");
  await page.getByPlaceholder("Search names").blur();
  const colours = [];
  for (const name of ["twin (program#2)", "twin (program#3)", "bump"])
    colours.push(await user.colourAt(await user.point(name, 0.77)));
  assert(colours[0] < "#f8" && colours[1] > "#ee" && colours[2] > "#ee", colours.join());
  await page.mouse.click(...(await user.point("twin (program#2)", 0.5)));
  assert.equal((await user.selection("twin (program#2)")).Start, Start);
};
