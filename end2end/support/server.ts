import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

export type Database = "sqlite" | "postgres";

export const PLATFORM_KEY = "a-platform-key-for-tests-0123456789";
const BINARY = resolve(process.env.INFI_BINARY ?? "../target/debug/infi-webhooks");

export interface Server {
  url: string;
  /** What it printed at start. */
  welcome: string;
  run(words: string[], input?: string): string;
  stop(): Promise<void>;
}

function databaseUrl(database: Database): string {
  const url = database === "sqlite" ? "" : process.env.INFI_TEST_POSTGRES_URL;
  if (url === undefined) throw new Error("no PostgreSQL: run the tests through scripts/with-postgres");
  return url;
}

export async function start(command: "serve" | "demo", database: Database): Promise<Server> {
  const folder = mkdtempSync(join(tmpdir(), "infi-"));
  const env = {
    INFI_LISTEN: "127.0.0.1:0",
    INFI_DATA_DIR: folder,
    INFI_DATABASE_URL: databaseUrl(database),
    INFI_PLATFORM_KEY: PLATFORM_KEY,
    INFI_ENCRYPTION_KEY: "07".repeat(32),
    INFI_ALLOW_NETWORKS: "127.0.0.0/8",
    INFI_LOG_LEVEL: "error",
  };
  const child = spawn(BINARY, [command], { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const [chunk] = await Promise.race([once(child.stdout, "data"), exited]);
  const welcome = String(chunk);
  const url = /http:\/\/127\.0\.0\.1:\d+/.exec(welcome)?.[0];
  if (!url) throw new Error(`the server did not start: ${welcome}`);
  return {
    url,
    welcome,
    run: (words, input) => execFileSync(BINARY, words, { env, input, encoding: "utf8" }),
    async stop() {
      child.kill("SIGTERM");
      await exited;
      rmSync(folder, { recursive: true });
    },
  };
}
