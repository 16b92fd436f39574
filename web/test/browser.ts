// Drives the viewer in the system's Chromium or Firefox, as a user would.

import assert from "node:assert/strict";
import {
  type Browser,
  type BrowserContextOptions,
  chromium,
  firefox,
  type Locator,
  type Page,
} from "playwright-core";

/** Only keeps a failure from hanging. */
const TIMEOUT_MS = Number(process.env.TEST_TIMEOUT_MS ?? 120_000);

export class User {
  readonly panel: Locator;
  readonly canvas: Locator;

  constructor(readonly page: Page) {
    this.panel = page.getByRole("complementary", { name: "Selection" });
    this.canvas = page.locator("canvas.tracks");
  }

  tab(name: string) {
    return this.page.locator("nav a", { hasText: name }).click();
  }

  card(name: string): Locator {
    return this.page.getByRole("region", { name, exact: true });
  }

  /** Waits until the page has read and drawn all that it is going to. */
  async settled() {
    await this.page.evaluate(() => new Promise(requestAnimationFrame));
    await this.page.waitForFunction(() => !document.querySelector(".pending, [aria-busy=true]"));
  }

  async rows(within: Locator): Promise<string[][]> {
    await within.locator("tbody tr").first().waitFor();
    return within
      .locator("tbody tr")
      .evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent)));
  }

  async column(within: Locator, position: number): Promise<string[]> {
    return (await this.rows(within)).map((row) => row[position]);
  }

  /** The panel's names and values, once it is about `title`. */
  async selection(title: string): Promise<Record<string, string>> {
    await this.panel.getByRole("heading", { name: title, exact: true }).waitFor();
    await this.settled();
    const pairs = await this.panel
      .locator("dt")
      .evaluateAll((terms) => terms.map((dt) => [dt.textContent, dt.nextSibling?.textContent]));
    return Object.fromEntries(pairs) as Record<string, string>;
  }

  async find(query: string) {
    await this.page.getByPlaceholder("Search names").fill(query);
    await this.page.keyboard.press("Enter");
    await this.page.getByPlaceholder("Search names").blur();
  }

  async matches(): Promise<string> {
    await this.settled();
    return this.page.locator(".found").innerText();
  }

  async view() {
    await this.settled();
    const { from, to, arrows } = await this.canvas.evaluate((canvas) => ({ ...canvas.dataset }));
    return {
      from: Number(from),
      to: Number(to),
      span: Number(to) - Number(from),
      arrows: Number(arrows),
    };
  }

  async names(): Promise<string[]> {
    await this.settled();
    return this.page.locator(".name > :first-child").allInnerTexts();
  }

  /** The point in the row called `name` that is `part` of the way across. */
  async point(name: string, part: number): Promise<[number, number]> {
    await this.settled();
    const row = await this.page.locator(`.name[title^="${name}"]`).first().boundingBox();
    const canvas = await this.canvas.boundingBox();
    assert(row && canvas);
    return [Math.round(canvas.x + canvas.width * part), Math.round(row.y + row.height / 2)];
  }

  async drag(from: [number, number], to: [number, number]) {
    await this.page.mouse.move(...from);
    await this.page.mouse.down();
    await this.page.mouse.move(...to, { steps: 3 });
    await this.page.mouse.up();
  }

  /** A remotely driven Firefox counts each click as a first one, so there the second press is made up. */
  async doubleClick(clientX: number, clientY: number) {
    const { page } = this;
    if (page.context().browser()?.browserType() === chromium)
      return page.mouse.dblclick(clientX, clientY);
    await page.mouse.click(clientX, clientY);
    await page.evaluate(
      (press) =>
        document
          .elementFromPoint(press.clientX, press.clientY)!
          .dispatchEvent(new MouseEvent("mousedown", press)),
      { clientX, clientY, detail: 2, bubbles: true },
    );
  }

  /** The canvas's colour at a point of the page, as `#rrggbb`. */
  colourAt(point: [number, number]): Promise<string> {
    return this.canvas.evaluate((canvas: HTMLCanvasElement, [x, y]) => {
      const { left, top } = canvas.getBoundingClientRect();
      const [...parts] = canvas.getContext("2d")!.getImageData(x - left, y - top, 1, 1).data;
      return `#${parts
        .slice(0, 3)
        .map((part) => part.toString(16).padStart(2, "0"))
        .join("")}`;
    }, point);
  }
}

export const BROWSERS = {
  chromium: () =>
    chromium.launch({ executablePath: process.env.TEST_CHROMIUM ?? "/usr/bin/chromium" }),
  // This channel drives an ordinary Firefox, through WebDriver BiDi. From version 1.65 on,
  // Playwright sends a command that Firefox 153 ESR lacks.
  firefox: () =>
    firefox.launch({
      channel: "moz-firefox",
      executablePath: process.env.TEST_FIREFOX ?? "/usr/bin/firefox-esr",
      firefoxUserPrefs: { "ui.prefersReducedMotion": 1 },
    }),
};

type Use = (user: User, open: (address: string) => Promise<void>) => Promise<void>;

/** In a Chromium of its own. */
export async function browse(options: BrowserContextOptions, use: Use) {
  const browser = await BROWSERS.chromium();
  await inNewPage(browser, options, use).finally(() => browser.close());
}

/** Fails if the page throws, logs an error, or asks for anything but its own pieces. */
export async function inNewPage(browser: Browser, options: BrowserContextOptions, use: Use) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, ...options });
  try {
    const faults: string[] = [];
    page.setDefaultTimeout(TIMEOUT_MS);
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    const open = async (address: string) => {
      const own = address.split("#")[0];
      page.on(
        "request",
        (request) =>
          [own, "data:"].some((it) => request.url().startsWith(it)) || faults.push(request.url()),
      );
      await page.goto(address);
      await page.locator("nav, .notice.error").first().waitFor();
    };
    await use(new User(page), open).finally(() => assert.deepEqual(faults, []));
  } finally {
    await page.close();
  }
}

/** Reads a time that the page wrote with all its digits. */
export function nanoseconds(text: string): number {
  const [, digits, unit] = /^([\d.\u202f]+) (\S+?),?(?: |$)/.exec(text) ?? assert.fail(text);
  return Math.round(
    Number(digits.replace(/\u202f/g, "")) * 1000 ** ["ns", "µs", "ms", "s"].indexOf(unit),
  );
}
