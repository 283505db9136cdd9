import { execSync } from "node:child_process";
import { defineConfig } from "@playwright/test";
import type { Database } from "./support/server.ts";

const chromium: string =
  process.env.CHROMIUM ??
  execSync("command -v chromium || command -v chromium-browser || command -v google-chrome", {
    encoding: "utf8",
  }).trim();

export default defineConfig<object, { database: Database }>({
  testDir: "tests",
  workers: 2,
  timeout: 90_000,
  expect: { timeout: 15_000 },
  forbidOnly: true,
  reporter: "list",
  use: {
    locale: "pt-BR",
    // The dashboard must show São Paulo time wherever the browser is.
    timezoneId: "Asia/Tokyo",
    viewport: { width: 1440, height: 900 },
    permissions: ["clipboard-read", "clipboard-write"],
    launchOptions: { executablePath: chromium, args: ["--disable-background-networking"] },
  },
  projects: [
    { name: "sqlite", use: { database: "sqlite" } },
    { name: "postgres", use: { database: "postgres" }, testIgnore: ["demo.spec.ts", "appearance.spec.ts"] },
  ],
});
