// Scenes of the host's samples.

import assert from "node:assert/strict";
import type { Scene } from "./facts";

export const hostSamples: Scene = async (user) => {
  const { page } = user;
  const boxes = async () => {
    await page.locator(".flame").waitFor();
    return (await page.locator(".flame").innerText()).replace(/\s+/g, " ");
  };
  await user.tab("Host");
  assert.match(await boxes(), /start_up.*sleeping|sleeping.*start_up/);
  assert.match(await user.card("While no device was busy").innerText(), /crunch \(host\.c:\d+\)/);

  await user.tab("Overview");
  await page.getByText("Show it →").click();
  const steady = await boxes();
  assert.match(steady, /prepare/);
  assert.doesNotMatch(steady, /start_up/);
};
