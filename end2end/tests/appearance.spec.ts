import { AxeBuilder } from "@axe-core/playwright";
import { start } from "../support/server.ts";
import { submitCode, submitPassword } from "../support/staff.ts";
import { expect, test } from "../support/test.ts";

const LOOKS = [
  { name: "desktop-light", colorScheme: "light", viewport: { width: 1440, height: 900 } },
  { name: "phone-dark", colorScheme: "dark", viewport: { width: 390, height: 844 } },
  // With SCREENSHOTS set to a folder, every screen is saved there in all four looks.
  ...(process.env.SCREENSHOTS
    ? ([
        { name: "desktop-dark", colorScheme: "dark", viewport: { width: 1440, height: 900 } },
        { name: "phone-light", colorScheme: "light", viewport: { width: 390, height: 844 } },
      ] as const)
    : []),
] as const;

for (const { name, colorScheme, viewport } of LOOKS) {
  test.describe(name, () => {
    test.use({ colorScheme, viewport, contextOptions: { reducedMotion: "reduce" } });

    test("every screen fits its width, and axe finds nothing serious", async ({ page }) => {
      test.slow();
      const demo = await start("demo", "sqlite");
      const check = async (screen: string, path: string): Promise<void> => {
        expect((await page.goto(demo.url + path))?.status(), screen).toBe(200);
        await page.waitForLoadState("networkidle");
        if (process.env.SCREENSHOTS)
          await page.screenshot({ path: `${process.env.SCREENSHOTS}/${screen}-${name}.png` });
        const { violations } = await new AxeBuilder({ page }).analyze();
        const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
        expect
          .soft(
            serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
            screen,
          )
          .toEqual([]);
        expect
          .soft(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), screen)
          .toBeLessThanOrEqual(0);
      };
      const opened = async (selector: string): Promise<string> =>
        (await page.locator(selector).first().getAttribute("href")) ?? "";
      try {
        for (const screen of ["entrar", "guia", "referencia", "demo"]) await check(screen, `/${screen}`);
        const code = await page.locator("#code").innerText();
        await submitPassword(page, demo.url, "operador@infi.example", "demonstracao");
        await submitCode(page, code);
        await check("support", "/suporte");
        await check("recovery", "/recuperacao?conta=mare");
        await check("masked", await page.locator(".alerts a").first().getAttribute("href").then(String));
        await check("search", `/suporte?busca=${new URL(page.url()).searchParams.get("entrega")}`);

        await submitPassword(page, demo.url, "admin@aurora.example", "demonstracao");
        await check("overview", "/?periodo=60d");
        await check("payments", "/pagamentos");
        await check("payment", await opened("a.cover"));
        await check("history", "/webhooks/historico?status=failed&httpStatus=4xx");
        const delivery = await opened("a.cover");
        await check("delivery", delivery);
        await check("checker", `${delivery}&aba=assinatura`);
        await check("in-order", "/webhooks/historico?status=failed&reenvio=ordem");
        await check("webhooks", "/webhooks/configuracao");
        const editor = await opened("a:text('Editar')");
        for (const tab of ["", "teste", "segredo"]) await check(`webhook${tab}`, `${editor}&aba=${tab}`);
        for (const screen of ["chaves", "equipe", "auditoria", "perfil"]) await check(screen, `/${screen}`);
        await submitPassword(page, demo.url, "admin@nova.example", "demonstracao");
        await check("first-steps", "/");
      } finally {
        await demo.stop();
      }
    });
  });
}
