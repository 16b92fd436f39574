// Scenes that start from the overview and the tables.

import assert from "node:assert/strict";
import { bytes, count, duration } from "../src/units";
import { nanoseconds } from "./browser";
import type { Scene } from "./facts";

export const slowestKernel: Scene = async (user, { report, source }) => {
  const [slowest] = report.kernels;
  const line = `page_heat.py:${1 + source.findIndex((line) => line.includes(`["${slowest.name}"](`))}`;
  const [top] = await user.rows(user.card("Kernels"));
  assert.deepEqual(top.slice(0, 2), [slowest.name, duration(slowest.total_ns)]);
  await user.card("Kernels").locator("tbody tr").first().click();

  assert.match(
    await user.card("Source").locator(".own").innerText(),
    new RegExp(`^kernel void ${slowest.name}\\(`),
  );
  await user.card("Durations").locator("rect").first().hover();
  await user.page
    .getByRole("tooltip")
    .getByText(/^\d+ launch/)
    .waitFor();
  assert.equal(await user.card("Launches over time").locator("circle").count(), slowest.count);
  await user.card("Slowest launches").locator("tbody tr").first().click();

  assert.equal(nanoseconds((await user.selection(slowest.name)).Duration), slowest.max_ns);
  const site = user.card("Stack").locator(".site .place");
  assert.equal(await site.innerText(), line);

  await user.tab("Ranges");
  const ranges = await user.rows(user.card("Ranges"));
  assert.deepEqual(ranges.map(([name, , number]) => `${number} ${name}`).sort(), [
    "1 set up",
    "3 measure",
    "3 plate",
    "3 solve",
  ]);
  await user.card("Ranges").getByText("set up").click();
  await user.page.keyboard.press("Enter");
  const setUp = report.ranges.find((range) => range.name === "set up")!;
  assert.equal(nanoseconds((await user.selection("set up")).Duration), setUp.host_ns);
  await user.find("kind:mark");
  assert.deepEqual(
    [(await user.selection("measured")).Duration, await user.matches()],
    ["0 ns", "3 matches"],
  );

  await user.tab("Call sites");
  const frames = user.card("Flame graph").locator(".flame > div");
  const width = async (text: string) =>
    (await frames.filter({ hasText: text }).last().boundingBox())!.width;
  const whole = await width("All device time");
  const all = report.device_stacks.reduce((total, stack) => total + stack.total_ns, 0);
  const tip = frames.getByText(slowest.name, { exact: true });
  assert(Math.abs((await tip.boundingBox())!.width / whole - slowest.total_ns! / all) < 0.01);
  await tip.click();
  assert.equal((await tip.boundingBox())!.width, whole);
  assert.equal((await user.rows(user.card("Call sites")))[0][1], slowest.name);
};

export const tables: Scene = async (user, { report }) => {
  const { page } = user;
  assert.match(
    await page.getByRole("heading", { level: 1 }).innerText(),
    /^\d+% of the time went to /,
  );
  await user.tab("Calls");
  const calls = user.card("Calls");
  const names = report.calls.map((row) => row.name);
  assert.deepEqual(
    await user.column(calls, 1),
    report.calls.map((row) => duration(row.total_ns)),
  );
  await calls.getByRole("button", { name: "Function" }).click();
  assert.deepEqual(
    await user.column(calls, 0),
    names.sort((a, b) => a.localeCompare(b, "en")),
  );
  const counts = report.calls
    .map((row) => row.count)
    .sort((a, b) => b - a)
    .map(count);
  for (const expected of [counts, [...counts].reverse()]) {
    await calls.getByRole("button", { name: "Calls" }).click();
    assert.deepEqual(await user.column(calls, 2), expected);
  }
  await calls.getByPlaceholder("Filter").fill(" ENQUEUE ");
  assert.equal((await user.rows(calls)).length, 3);
  assert.deepEqual(await user.rows(user.card("Errors")), [
    ["clSetKernelArg", "CL_INVALID_ARG_INDEX", "the call", "1"],
  ]);

  await user.tab("Transfers");
  assert.deepEqual(await user.column(user.card("Transfers"), 3), [bytes(4096), bytes(4096)]);
  await user.card("Transfers").getByText("Device to host").click();
  await page.keyboard.press("Enter");
  assert.match((await user.selection("ReadBuffer")).Moved, /^4\.00 KiB/);

  await user.tab("Memory");
  const objects = await user.rows(user.card("Memory objects"));
  assert.deepEqual(
    objects.map(([name, size, , life]) => [name, size, life === "never released"]),
    [
      ["buffer#2", "1.00 MiB", false],
      ["buffer#1", "4.00 KiB", true],
    ],
  );
  await page.getByText("buffer#2").click();
  assert.equal((await user.selection("clCreateBuffer")).size, "1048576");

  await user.tab("Call sites");
  await page.getByText("This trace has no call stacks").waitFor();
};

export const textStaysText: Scene = async (user) => {
  await user.card("Kernels").getByText("spin").click();
  await user
    .card("Source")
    .getByText(`</script><img src=x onerror="document.title='broken'"> \ufffd`)
    .waitFor();
  await user.card("Source").getByText("-DTAG=<i>x</i>").waitFor();
  assert.equal(await user.page.locator("img, i, b").count(), 0);
  assert.match(await user.page.title(), /graph <\/title><b>"/);
};

export const findings: Scene = async (user, { check }) => {
  await user.tab("Findings");
  await user.settled();
  const shown = await user.card("Findings").locator("article .body > :first-child").allInnerTexts();
  assert.deepEqual(
    shown,
    check.findings.map(({ message }) => message.replace(/`/g, "")),
  );
  const failure = user.card("Findings").locator("article", { hasText: "CL_INVALID_ARG_INDEX" });
  await failure.first().getByRole("button", { name: "Show on the timeline" }).click();
  assert.equal((await user.selection("clSetKernelArg")).arg_index, "9");
  assert.equal((await user.names())[0], "Critical path");

  await user.tab("Findings");
  const { parts, steps } = check.critical_path!;
  assert.equal((await user.rows(user.card("Critical path")))[0][1], duration(parts[0].total_ns));
  await user.card("Critical path").locator("tbody tr").first().click();
  const own = steps.filter(({ kind, name }) => kind === parts[0].kind && name === parts[0].name);
  await user.selection(
    `Range of ${duration(Math.max(...own.map((step) => step.end_ns - step.start_ns)))}`,
  );
};

/** The same run, served as if its host had been up for two years. */
export const longUptime: Scene = async (user) => {
  await user.page.route(/\/(timeline|findings)$/, async (route) => {
    const later = (_: string, key: string, ns: string) => key + (BigInt(ns) + 2n ** 56n);
    const piece = await (await route.fetch()).text();
    await route.fulfill({ body: piece.replace(/("(?:start|end|origin)_ns":)(\d+)/g, later) });
  });
  await user.page.reload();
  await user.tab("Findings");
  const failure = user.card("Findings").locator("article", { hasText: "CL_INVALID_ARG_INDEX" });
  await failure.first().getByRole("button", { name: "Show on the timeline" }).click();
  assert.equal(await user.panel.locator("h2").innerText(), "clSetKernelArg");
};

/** Six ranks, of which rank N launched `bump` N + 1 times. Rank 4 has a helper process too. */
export const ranks: Scene = async (user, { check }) => {
  await user.page.setViewportSize({ width: 900, height: 900 });
  await user.tab("Findings");
  await user.card("Critical path").getByText(`of rank ${check.critical_path!.rank};`).waitFor();
  await user.tab("Processes");
  const card = user.card("Imbalance");
  const cut = (all: Element[]) => all.filter((it) => it.scrollWidth > it.clientWidth).length;
  assert.equal(await user.page.locator("nav, .sideways, .scroller").evaluateAll(cut), 0);
  assert.match(
    await card.getByRole("heading", { level: 1 }).innerText(),
    /^Rank \d has the most .*× the mean/,
  );
  await user.page.getByText("all ranks ran on one host").waitFor();
  await card.getByRole("button", { name: "Rank", exact: true }).click();
  assert.deepEqual(await user.column(card, 5), ["2", "3", "4", "5", "6", "7"]);
  await card.locator("tbody tr").nth(4).click();
  await user.page.locator(".name[aria-current=true]", { hasText: "Rank 4" }).waitFor();
  assert.equal(
    await user.page.locator(".name[aria-expanded=false]").count(),
    6,
    "the others are folded",
  );
  await user.page.getByText("6 commands").waitFor();
  assert((await user.view()).from > 0, "the view is on rank 4's time");
  await user.page.keyboard.press("0");
  await user.find("bump");
  assert.equal(await user.matches(), "21 matches");
  assert.equal((await user.selection("bump")).Process, "Rank 0");
};

export const empty: Scene = async (user) => {
  await user.page.getByText("never loaded an OpenCL library").waitFor();
  for (const tab of ["Findings", "Kernels", "Transfers", "Calls", "Memory", "Call sites"]) {
    await user.tab(tab);
    await user.card(tab === "Memory" ? "Memory objects" : tab).waitFor();
  }
  await user.tab("Timeline");
  assert.deepEqual(await user.names(), []);
};

export const everyViewOpens: Scene = async (user) => {
  await user.page.getByText("odd step").first().waitFor();
  for (const tab of ["Findings", "Kernels", "Transfers", "Calls", "Memory", "Call sites"]) {
    await user.tab(tab);
    await user.card(tab === "Memory" ? "Memory objects" : tab).waitFor();
  }
  await user.tab("Timeline");
  assert.notDeepEqual(await user.names(), []);
};
