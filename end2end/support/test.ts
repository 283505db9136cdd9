import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { Receiver } from "./receiver.ts";
import { start, type Database, type Server } from "./server.ts";
import { Shop } from "./shop.ts";

export { expect };
export { paid } from "./shop.ts";

interface Fixtures {
  shop: Shop;
  /** Loads a page as the shop's admin, and waits for the wasm when scripts are on. */
  open: (path: string) => Promise<void>;
  drawer: Locator;
  rows: Locator;
}

export async function hydrated(page: Page): Promise<void> {
  await expect(page.locator("body[data-hydrated]")).toBeAttached();
}

export function clipboard(page: Page): Promise<string> {
  return page.evaluate(() => navigator.clipboard.readText());
}

export const test = base.extend<Fixtures, { database: Database; server: Server }>({
  database: ["sqlite", { option: true, scope: "worker" }],
  server: [
    async ({ database }, use) => {
      const server = await start("serve", database);
      await use(server);
      await server.stop();
    },
    { scope: "worker" },
  ],
  // A wasm panic, a hydration mismatch or a CSP violation fails whichever test meets it.
  page: async ({ page }, use) => {
    const errors: string[] = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (line) => line.type() === "error" && errors.push(line.text()));
    await use(page);
    // Refusals and requests cut short by a navigation are reported as errors too.
    expect(
      errors.filter((error) => !/Failed to load resource|Failed to fetch|compilation aborted/.test(error)),
    ).toEqual([]);
  },
  shop: async ({ server }, use) => {
    const receiver = await new Receiver().start();
    await use(await new Shop(server, receiver).create());
    receiver.stop();
  },
  open: async ({ page, shop, javaScriptEnabled }, use) => {
    await use(async (path) => {
      if (page.url() === "about:blank") await shop.signIn(page);
      await page.goto(shop.server.url + path);
      if (javaScriptEnabled) await hydrated(page);
    });
  },
  drawer: ({ page }, use) => use(page.getByRole("dialog")),
  rows: ({ page }, use) => use(page.locator(".list tbody tr")),
});

/** Declares the same tests with JavaScript on and off. */
export function withAndWithoutScripts(tests: () => void): void {
  for (const javaScriptEnabled of [true, false]) {
    test.describe(javaScriptEnabled ? "hydrated" : "without JavaScript", () => {
      test.use({ javaScriptEnabled, contextOptions: { reducedMotion: "reduce" } });
      tests();
    });
  }
}
