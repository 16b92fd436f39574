// Scenes of the view of a launch's work-groups.

import assert from "node:assert/strict";
import { COLOURS } from "../src/colours";
import type { User } from "./browser";
import type { Scene } from "./facts";

/** The chart's view, and the point that is `part` of the way across the row of the `row`th unit. */
async function chart(user: User, row = 0, part = 0) {
  await user.settled();
  return user.page.getByRole("img", { name: "Work-groups" }).evaluate(
    (canvas: HTMLCanvasElement, [row, part]) => {
      const { from, to, top, rowHeight } = canvas.dataset;
      const [x, y] = [Math.floor(canvas.width * part), Number(top) + row * Number(rowHeight) + 1];
      const [r, g, b] = canvas.getContext("2d")!.getImageData(x, y, 1, 1).data;
      const colour = `#${((1 << 24) | (r << 16) | (g << 8) | b).toString(16).slice(1)}`;
      const box = canvas.getBoundingClientRect();
      const point: [number, number] = [box.left + x, box.top + y];
      return { span: Number(to) - Number(from), height: box.height, colour, point };
    },
    [row, part],
  );
}

export const insideTail: Scene = async (user) => {
  const { page } = user;
  await user.tab("Inside");
  assert.match(
    await user.card("work, launch 1").innerText(),
    /The tail is[^]*Work-group 1500 ran[^]*at 99% confidence/,
  );
  const [[group, , , , unit]] = await user.rows(user.card("Slowest work-groups"));
  assert.equal(group, "1500");

  const slow = await chart(user, Number(unit), 0.7);
  assert.equal(slow.colour, COLOURS.failed);
  await page.mouse.click(...slow.point);
  assert.match(
    await user.card("Work-group 1500").innerText(),
    new RegExp(`Compute unit\\s+${unit}`),
  );
  await page.mouse.wheel(0, -300);
  await page.keyboard.press("w");
  assert((await chart(user)).span < slow.span / 1.3);
  await page.getByRole("button", { name: "Show the whole launch" }).click();
  assert.equal((await chart(user)).span, slow.span);

  const [other] = (await user.rows(user.card("Slowest work-groups")))[9];
  await user.card("Slowest work-groups").locator("tbody tr").last().click();
  await user.card(`Work-group ${other}`).waitFor();
  assert((await chart(user)).span < slow.span);
};

export const insideWarps: Scene = async (user) => {
  const { page } = user;
  await user.tab("Inside");
  await user.card("Slowest work-groups").locator("tbody tr").first().click();
  assert.match(await page.locator(".notice.warning").innerText(), /b\.inside cannot be read/);
  const widths = await page
    .locator(".warps .meter > div")
    .evaluateAll((bars) => bars.map((bar) => bar.clientWidth));
  assert(widths.length === 2 && widths[1] > 20 * widths[0], widths.join());
  const { height } = await chart(user);
  await page.getByLabel("Tall rows").check();
  assert((await chart(user)).height > height);
};
