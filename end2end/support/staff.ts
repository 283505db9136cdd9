import { createHmac, randomUUID } from "node:crypto";
import { expect, type Page } from "@playwright/test";
import type { Server } from "./server.ts";

/** RFC 6238, as an authenticator app computes it. */
function totp(base32: string): string {
  const bits = [...base32]
    .map((letter) => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".indexOf(letter).toString(2).padStart(5, "0"))
    .join("");
  const key = Buffer.from((bits.match(/.{8}/g) ?? []).map((byte) => parseInt(byte, 2)));
  const step = Buffer.alloc(8);
  step.writeBigInt64BE(BigInt(Math.floor(Date.now() / 30_000)));
  const digest = createHmac("sha1", key).update(step).digest();
  return String((digest.readUInt32BE(digest[19] & 15) & 0x7fffffff) % 1e6).padStart(6, "0");
}

export async function submitPassword(page: Page, url: string, email: string, password: string): Promise<void> {
  await page.goto(`${url}/entrar`);
  await page.getByLabel("E-mail").fill(email);
  await page.getByLabel("Senha").fill(password);
  await page.getByRole("button", { name: "Entrar" }).click();
}

export async function submitCode(page: Page, code: string): Promise<void> {
  await page.getByLabel("Código de 6 dígitos").fill(code);
  await page.getByRole("button", { name: "Entrar" }).click();
  await expect(page.getByRole("heading", { name: "Suporte" })).toBeVisible();
}

/** Adds someone to the staff, and takes them through their first sign-in. */
export async function signInAsStaff(page: Page, server: Server, role: string): Promise<string> {
  const email = `${role}-${randomUUID().slice(0, 8)}@infi.test`;
  server.run(["user", "add", email, "--role", role, "--password-stdin"], "uma senha longa\n");
  await submitPassword(page, server.url, email, "uma senha longa");
  await expect(page.getByRole("img", { name: "QR code" })).toBeVisible();
  await submitCode(page, totp(await page.locator(".id code").innerText()));
  return email;
}
