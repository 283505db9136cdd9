import { clipboard, expect, paid, test, withAndWithoutScripts } from "../support/test.ts";

withAndWithoutScripts(() => {
  test("filters and pages", async ({ page, shop, open, rows }) => {
    await shop.deliver(paid("refused"), 404);
    await shop.deliver(paid("waiting", { externalRef: "pedido 7" }), 503);
    await shop.deliverMany(52, "ok");
    await open("/webhooks/historico");
    await expect(rows).toHaveCount(50);
    await page.getByRole("link", { name: "Próxima página" }).click();
    await expect(rows).toContainText(["ok-1", "ok-0", "waiting", "refused"]);

    const tab = (name: string): Promise<void> =>
      page.getByRole("navigation", { name: "Status" }).getByRole("link", { name }).click();
    await tab("Falha");
    await expect(rows).toHaveText([/refused/]);
    await tab("Pendente");
    await expect(rows).toHaveText([/próxima em.*waiting/]);
    await page.goBack();
    await expect(rows).toHaveText([/refused/]);

    await tab("Todas");
    await expect(rows).toHaveCount(50);
    for (const [pasted, found] of [
      ["  ok-7 ", /ok-7/],
      ["pedido 7", /waiting/],
    ] as const) {
      await page.getByRole("searchbox").fill(pasted);
      await page.getByRole("searchbox").press("Enter");
      await expect(rows).toHaveText([found]);
    }
    await page.getByRole("searchbox").fill("nothing");
    await page.getByRole("button", { name: "Buscar" }).click();
    await page.getByRole("link", { name: "Limpar filtros" }).click();
    await expect(page.getByRole("searchbox")).toHaveValue("");

    await page.getByText("Mais filtros").click();
    await page.getByLabel("Ordem").selectOption("oldest");
    await page.getByLabel("Status HTTP").fill("abc");
    await page.getByRole("button", { name: "Aplicar" }).click();
    await expect(page.getByRole("alert").filter({ hasText: "httpStatus" })).toBeVisible();
    await expect(page.getByLabel("Status HTTP")).toHaveValue("abc");
    await page.getByLabel("Status HTTP").fill("2xx");
    await page.getByRole("button", { name: "Aplicar" }).click();
    await expect(rows.first()).toContainText("ok-0");

    await open("/pagamentos");
    await page.getByRole("link", { name: "Próxima página" }).click();
    await expect(rows).toHaveCount(4);
  });

  test("an id with escapes in it opens from its link, and is found as pasted", async ({
    page,
    shop,
    open,
    drawer,
    rows,
  }) => {
    await shop.deliver(paid("A b/c"));
    await shop.deliver(paid("%41+b/c"));
    await open("/pagamentos");
    await page.getByRole("link", { name: "%41+b/c" }).click();
    await expect(drawer).toContainText("%41+b/c");
    await page.reload();
    await drawer.getByRole("link", { name: "Ver no histórico" }).click();
    await expect(rows).toHaveText([/%41\+b\/c/]);
    await page.getByRole("button", { name: "Buscar" }).click();
    await expect(page.getByRole("searchbox")).toHaveValue("%41+b/c");
    await expect(rows).toHaveText([/%41\+b\/c/]);
  });
});

test("the payload keeps its digits and its markup stays text", async ({ page, shop, open, drawer }) => {
  const markup = "</script><img src=x onerror=alert(1)>";
  await shop.deliver(
    `{"event":"a.b","transactionId":"t","status":"s","b":1.10,"a":1e2,"n":9007199254740993,"x":"${markup}"}`,
    500,
  );
  await open("/webhooks/historico");
  await page.getByRole("link", { name: "Detalhes" }).click();
  await expect(drawer.locator(".payload")).toContainText(
    `"b": 1.10, "a": 1e2, "n": 9007199254740993, "x": "${markup}"`,
  );
  await drawer.getByRole("button", { name: "Copiar o payload exato" }).click();
  expect(await clipboard(page)).toBe(shop.receiver.log[0].body);

  await expect(drawer).toContainText("Próxima tentativa");
  await drawer.locator(".timeline summary").click();
  await expect(drawer.getByText(`X-Infi-Signature: ${shop.receiver.log[0].headers["x-infi-signature"]}`)).toBeVisible();
  await expect(drawer.getByText("resposta 500")).toBeVisible();
  await expect(page.locator("img")).toHaveCount(0);
});

test("the drawer takes and returns the focus, and the list stays where it was", async ({
  page,
  shop,
  open,
  drawer,
  rows,
}) => {
  await shop.deliverMany(45, "tx");
  await open("/webhooks/historico");
  const link = rows.nth(40).getByRole("link", { name: "Detalhes" });
  await link.focus();
  const [scrolled, row] = [await page.evaluate(() => scrollY), await rows.nth(40).elementHandle()];
  expect(scrolled).toBeGreaterThan(0);
  await page.keyboard.press("Enter");
  await expect(drawer).toBeFocused();
  await expect(drawer).toContainText("tx-4");
  await page.keyboard.press("Escape");
  await expect(drawer).toHaveCount(0);
  await expect(link).toBeFocused();
  expect([await page.evaluate(() => scrollY), await row?.evaluate((node) => node.isConnected)]).toEqual([
    scrolled,
    true,
  ]);
});

test("lists and drawers are live, and hold still while being read", async ({ page, shop, open, drawer, rows }) => {
  await open("/webhooks/historico");
  await page.mouse.move(0, 0);
  await expect(page.getByText("Nenhuma entrega ainda")).toBeVisible();
  const { deliveryId } = await shop.deliver(paid("first"), 400);
  await rows.getByRole("link", { name: "Detalhes" }).click();
  await drawer.locator(".timeline summary").click();

  await shop.deliver(paid("second"));
  await shop.call("POST", `/v1/deliveries/${deliveryId}/resend`);
  await expect(drawer).toContainText("Tentativa 2");
  await expect(drawer.getByText("resposta 400")).toBeVisible();
  await expect(rows).toHaveText([/Sucesso.*first/]);
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "Mostrar novidades" }).click();
  await expect(rows).toHaveText([/second/, /first/]);
});

test("a lost connection is said, and recovered from", async ({ page, shop, open, rows }) => {
  await shop.deliver(paid("tx-1"));
  await open("/webhooks/historico");
  await page.context().setOffline(true);
  await page.getByRole("link", { name: "Pagamentos" }).click();
  await expect(page.getByText("Não foi possível falar com o servidor")).toBeVisible();
  await page.context().setOffline(false);
  await expect(rows).toHaveText([/tx-1/]);
});
