// A kernel's resources, occupancy and compiled code.

import assert from "node:assert/strict";
import type { Scene } from "./facts";

/** For the kernels of tests/programs/resources.cl, on gfx906. */
export const occupancy: Scene = async (user, { report }) => {
  const lent = report.kernels.find((kernel) => kernel.name === "lent")!;
  await user.tab("Kernels");
  const row = (await user.rows(user.card("Kernels"))).find(([name]) => name === "tiled")!;
  assert(row.includes("10%"), row.join());
  await user.card("Kernels").getByText("lent", { exact: true }).click();

  const resources = await user.card("Resources").innerText();
  assert.match(resources, new RegExp(`Registers\\s+${lent.resources[0].registers}\\s`));
  assert.match(resources, /census, data, scratch/);

  const card = user.card("Occupancy");
  await card.locator("tbody tr", { hasText: "30,000 B" }).click();
  assert.match(await card.locator("tr[aria-current=true]").innerText(), /30,000 B/);
  await card.getByText("It is limited by local memory").waitFor();
  assert.match(
    await card.locator("p").innerText(),
    /^10%: 2 work-groups .* instead of 30,000 would give 15%/,
  );
  assert.equal(await card.getByRole("img").count(), 4);
  const plot = card.getByRole("img", { name: "Occupancy against local memory" });
  await plot.locator("rect").last().hover();
  assert.match(await user.page.getByRole("tooltip").innerText(), /^5%\s+up to 65,536/);

  const code = user.card("Compiled code");
  assert.match(await code.locator(".own").innerText(), /<lent>:$/);
  assert.doesNotMatch(await code.innerText(), /<tiled>/);
};
