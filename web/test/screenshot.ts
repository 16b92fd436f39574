// screenshot.js FILE FOLDER [LAUNCH]: the pictures in the docs, from the page of tests/programs/page_heat.py.

import { pathToFileURL } from "node:url";
import { browse } from "./browser";

const [file, folder, launch = "20"] = process.argv.slice(2);
const screen = {
  viewport: { width: 1360, height: 800 },
  deviceScaleFactor: 1.5,
  reducedMotion: "reduce",
} as const;

await browse({ ...screen, colorScheme: "light" }, async (user, open) => {
  await open(pathToFileURL(file).href);
  await user.settled();
  await user.page.screenshot({ path: `${folder}/overview.png` });
});

await browse({ ...screen, colorScheme: "dark" }, async (user, open) => {
  await open(pathToFileURL(file).href);
  await user.card("Kernels").getByText("radiate").click();
  await user
    .card("Launches over time")
    .locator("circle")
    .nth(Number(launch))
    .dispatchEvent("click");
  await user.selection("radiate");
  for (const key of ["s", "s", "s"]) await user.page.keyboard.press(key);
  await user.page.mouse.move(0, 0);
  await user.settled();
  await user.page.screenshot({ path: `${folder}/timeline.png` });
});
