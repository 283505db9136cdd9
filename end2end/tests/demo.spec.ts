import { execSync } from "node:child_process";
import { start } from "../support/server.ts";
import { expect, hydrated, test } from "../support/test.ts";

test("a newcomer sees a delivery fail, fixes the receiver and resends", async ({ page, context, drawer }) => {
  const demo = await start("demo", "sqlite");
  try {
    const printed = (pattern: RegExp): string => pattern.exec(demo.welcome)?.[0] ?? "not printed";
    await page.goto(printed(/http\S+link=\w+/));
    await page.getByRole("button", { name: "Entrar" }).click();
    const { eventId } = JSON.parse(execSync(`${printed(/curl .*/)} --silent`, { encoding: "utf8" }));
    await page.getByRole("link", { name: "Histórico de entregas" }).click();
    await expect(page).toHaveURL(/historico/);
    await page.goto(`${demo.url}/webhooks/historico?transactionId=${eventId}`);
    await hydrated(page);
    await page.getByRole("link", { name: "Detalhes" }).click();
    await expect(drawer).toContainText("Seu servidor negou o acesso (HTTP 401)");

    const controls = await context.newPage();
    await controls.goto(`${demo.url}/demo`);
    await controls
      .getByRole("listitem")
      .filter({ hasText: "Responde 401" })
      .getByRole("button", { name: "Consertar" })
      .click();
    await drawer.getByRole("button", { name: "Reenviar webhook" }).click();
    await expect(drawer).toContainText("Reenviado (HTTP 200)");
    await expect(drawer).toContainText("9 de 10 reenvios");
    await controls.getByRole("button", { name: "Zerar reenvios" }).first().click();
    await expect(drawer).toContainText("10 de 10 reenvios");
  } finally {
    await demo.stop();
  }
});
