import { expect, paid, test, withAndWithoutScripts } from "../support/test.ts";

withAndWithoutScripts(() => {
  test("from the history, each answer is in the published words", async ({ page, shop, open, drawer }) => {
    const { deliveryId } = await shop.deliver(paid("tx-1"), 401);
    await open("/webhooks/historico");
    await page.getByRole("link", { name: "Detalhes" }).click();
    await expect(drawer).toContainText("Falha · recusada");
    const resend = async (words: string): Promise<void> => {
      await drawer.getByRole("button", { name: "Reenviar webhook" }).click();
      await expect(drawer.locator(".resend").getByRole("status")).toHaveText(words);
    };

    shop.receiver.answer = 500;
    await resend("Falhou (HTTP 500)");
    shop.receiver.answer = "hang up";
    await resend("Falhou (erro de rede)");
    shop.receiver.answer = 200;
    await resend("Reenviado (HTTP 200)");
    await expect(drawer.getByText("manual: true")).toHaveCount(3);
    await expect(drawer.locator(".allowance")).toHaveText(
      /7 de 10 reenvios disponíveis\. O próximo será liberado em (59 min|1 h)/,
    );

    for (let left = 7; left > 0; left--) await shop.call("POST", `/v1/deliveries/${deliveryId}/resend`);
    await resend("Limite de reenvios atingido");
    await shop.removeWebhook();
    await resend("Falhou (URL removida)");
  });

  test("from a payment's Webhooks enviados", async ({ page, shop, open, drawer }) => {
    await shop.deliver(paid("tx-1"), 422);
    await open("/pagamentos");
    await page.getByRole("link", { name: "tx-1" }).click();
    for (const fact of [
      "R$ 1.234,56",
      "João Conceição",
      "06/05/2024 09:53:20 BRT",
      "Webhooks enviados",
      shop.receiver.url,
    ]) {
      await expect(drawer).toContainText(fact);
    }
    const line = drawer.locator(".sent li");
    await expect(line).toContainText(/transaction\.paid.*recusada.*HTTP 422 · 1 tentativa · última em .* BRT/);
    shop.receiver.answer = 200;
    await line.getByRole("button", { name: "Reenviar" }).click();
    await expect(line).toContainText(/Sucesso.*HTTP 200 · 2 tentativas.*Reenviado \(HTTP 200\)/);
  });
});

test("it shows progress, sends once, and updates the row in place", async ({ shop, open, drawer, rows }) => {
  const { deliveryId } = await shop.deliver(paid("tx-1"), 400);
  await open(`/webhooks/historico?status=failed&entrega=${deliveryId}`);
  let release: (status: number) => void = () => {};
  shop.receiver.answer = new Promise((resolve) => (release = resolve));
  const button = drawer.getByRole("button", { name: "Reenviar webhook" });
  await button.dblclick();
  await button.press("Enter");
  await expect(drawer).toContainText("Reenviando…");
  release(200);
  await expect(rows).toContainText([/Sucesso.*HTTP 200.*2/]);
  await expect(button).toBeFocused();
  expect(shop.receiver.log).toHaveLength(2);
});

test("a viewer is offered no resend", async ({ page, shop, open, drawer }) => {
  const { deliveryId } = await shop.deliver(paid("tx-1"), 400);
  await shop.signIn(page, "viewer");
  await open(`/webhooks/historico?entrega=${deliveryId}`);
  await expect(drawer).toContainText("Payload");
  await expect(page.getByRole("button", { name: /Reenviar/ })).toHaveCount(0);
});
