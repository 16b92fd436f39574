// measure.js CLSCOPE TRACE: how soon the page shows a trace, and how long its frames take.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { browse, type User } from "./browser";

const [clscope, trace] = process.argv.slice(2);
const say = (what: string, ms: number) =>
  console.log(`  ${what}: ${ms.toFixed(ms < 100 ? 1 : 0)} ms`);

async function timed(what: string, work: () => Promise<unknown> | void) {
  const began = performance.now();
  await work();
  say(what, performance.now() - began);
}

/** Runs `work`, and gives the CPU time of the page's main thread in it, which a busy machine leaves true. */
async function cpuMs({ page }: User, work: () => Promise<unknown>): Promise<number> {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  await work();
  const { metrics } = await session.send("Performance.getMetrics");
  await session.detach();
  return 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? NaN);
}

/** Zooms from the whole run to a few microseconds and back, at three places, a notch a frame. */
function zoom(canvas: HTMLElement): Promise<{ scripts: number[]; intervals: number[] }> {
  const { left, top, width } = canvas.getBoundingClientRect();
  const notches = [0.3, 0.55, 0.8].flatMap((part) =>
    Array.from({ length: 160 }, (_, i) => ({
      clientX: left + width * part,
      deltaY: i < 80 ? -60 : 60,
    })),
  );
  const [scripts, intervals] = [[] as number[], [] as number[]];
  const request = window.requestAnimationFrame.bind(window);
  window.requestAnimationFrame = (draw) =>
    request((now) => {
      const began = performance.now();
      draw(now);
      scripts.push(performance.now() - began);
    });
  return new Promise((resolve) => {
    const step = (last: number) => (now: number) => {
      if (last) intervals.push(now - last);
      const notch = notches.shift();
      if (!notch) return resolve({ scripts, intervals });
      canvas.dispatchEvent(
        new WheelEvent("wheel", { ...notch, clientY: top + 40, cancelable: true }),
      );
      request(step(now));
    };
    request(step(0));
  });
}

async function explore(user: User) {
  await user.page.evaluate(() => (location.hash = "findings"));
  await timed("then the findings", () => user.card("Findings").waitFor());
  await user.tab("Timeline");
  await user.settled();
  let frames = { scripts: [0], intervals: [0] };
  const zooming = await cpuMs(user, async () => (frames = await user.canvas.evaluate(zoom)));
  say("CPU time of a frame, on average", zooming / frames.intervals.length);
  for (const [name, times] of Object.entries(frames)) {
    const at = (part: number) =>
      times.sort((a, b) => a - b)[Math.floor(part * (times.length - 1))].toFixed(1);
    const what = name === "scripts" ? "drawing a frame" : "from frame to frame";
    console.log(`  ${what}: median ${at(0.5)}, 99% ${at(0.99)}, longest ${at(1)} ms`);
  }
  await user.page.getByPlaceholder("Search names").fill("cl");
  await timed("arguments of the last call", async () => {
    await user.page.keyboard.press("Shift+Enter");
    await user.panel.locator("[aria-label=Arguments], .notice").waitFor();
  });
}

/**
 * Runs `open`, and says when the frame with the timeline had been painted. The page notes that
 * itself, since a wait from outside looks only twice a second.
 */
async function firstPicture(what: string, { page }: User, open: () => Promise<void>) {
  await page.addInitScript(() => {
    const note = () => (document.body.dataset.painted ??= `${Date.now()}`);
    new MutationObserver((_, observer) => {
      if (!document.querySelector("canvas[data-to]")) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(note));
    }).observe(document, { subtree: true, attributeFilter: ["data-to"] });
  });
  const began = Date.now();
  await open();
  say(what, Number(await page.locator("[data-painted]").getAttribute("data-painted")) - began);
}

console.log("clscope view");
await browse({}, async (user, open) => {
  let server: ChildProcess | undefined;
  try {
    await firstPicture("from starting the command to the timeline", user, async () => {
      server = spawn(clscope, ["view", "--no-open", trace], {
        stdio: ["ignore", "pipe", "ignore"],
      });
      await open(`${String(await once(server.stdout!, "data")).trim()}#timeline`);
    });
    await explore(user);
  } finally {
    server?.kill();
  }
});

console.log("clscope report --html");
const folder = mkdtempSync(`${tmpdir()}/clscope-`);
const file = `${folder}/page.html`;
await timed(
  "writing the file",
  () => void execFileSync(clscope, ["report", trace, "--html", file]),
);
console.log(`  its size: ${statSync(file).size} bytes`);
await browse({}, async (user, open) => {
  const opening = () => open(`file://${file}#timeline`);
  say(
    "its CPU time",
    await cpuMs(user, () => firstPicture("from opening it to the timeline", user, opening)),
  );
  await explore(user);
}).finally(() => rmSync(folder, { recursive: true }));
