import { exec } from "node:child_process";
import { createHmac } from "node:crypto";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import type { Received } from "../support/receiver.ts";
import { clipboard, expect, paid, test, withAndWithoutScripts } from "../support/test.ts";

const run = promisify(exec);

function signature(secret: string, { headers, body }: Received): string {
  return `sha256=${createHmac("sha256", secret).update(`${headers["x-infi-timestamp"]}.${body}`).digest("hex")}`;
}

test("the overview leads from first steps to an alert, the unnotified and a chart's deliveries", async ({
  page,
  shop,
  open,
  drawer,
  rows,
}) => {
  await open("/");
  await expect(page.getByText("Até a sua primeira entrega")).toBeVisible();
  await shop.deliver(paid("fine"));
  await shop.deliver(paid("lost"), 404);
  await page.getByRole("link", { name: "1 pagamento (R$ 1.234,56) pago e ainda não notificado" }).click();
  await expect(rows).toHaveText([/Não notificado.*lost/]);

  await page.locator(".alerts").getByRole("link", { name: "Ver a causa" }).click();
  await expect(drawer).toContainText("Confira o caminho da URL");
  for (const period of ["24 horas", "7 dias", "60 dias"]) {
    await open("/");
    await page.getByRole("link", { name: period }).click();
    await expect(page.getByRole("link", { name: period })).toHaveAttribute("aria-current", "true");
    await page.getByRole("link", { name: /1 com falha/ }).click();
    await expect(rows.first()).toContainText("lost");
    await expect(page.getByLabel("De (BRT)")).not.toHaveValue("");
  }
});

test("the CSV is the current filter", async ({ page, shop, open }) => {
  await shop.deliver(paid("fine"));
  await shop.deliver(paid("=1+1"), 400);
  await open("/webhooks/historico?status=failed");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Exportar CSV" }).click(),
  ]);
  const lines = (await readFile(await download.path(), "utf8")).trimEnd().split("\r\n");
  expect(lines.slice(1)).toEqual([expect.stringContaining(";'=1+1;1234,56;falha;recusada;400;")]);
});

test("both cURL commands run, byte for byte", async ({ page, shop, open, drawer }) => {
  await shop.call("PATCH", `/v1/webhooks/${shop.webhook.webhookId}`, {
    url: `${shop.receiver.url}?a[]={b}`,
    headers: { "X-Key": "token" },
  });
  const { deliveryId } = await shop.deliver(
    paid("t", { note: `it's $(echo no) \`echo no\` \\n %s 😀 ${"x".repeat(150_000)}` }),
    500,
  );
  await open(`/webhooks/historico?entrega=${deliveryId}`);
  const runCopied = async (): Promise<Received> => {
    const shell = run("sh");
    shell.child.stdin?.end(await clipboard(page));
    await shell;
    return shop.receiver.log.at(-1) as Received;
  };
  await drawer.locator(".timeline summary").click();
  await drawer.getByRole("button", { name: "Copiar como cURL" }).click();
  const [sent, copied] = [shop.receiver.log[0], await runCopied()];
  expect(copied).toEqual({ ...sent, headers: { ...sent.headers, "x-key": "<SUA_CREDENCIAL>" } });

  await drawer.getByRole("link", { name: "cURL assinado" }).click();
  await drawer.getByLabel("URL na sua máquina").fill(`${shop.receiver.url}/local`);
  await drawer.getByRole("button", { name: "Gerar comando" }).click();
  await drawer.getByRole("button", { name: "Copiar comando" }).click();
  const fresh = await runCopied();
  expect([fresh.path, fresh.headers["x-infi-signature"]]).toEqual([
    "/hook/local",
    signature(shop.webhook.secret, fresh),
  ]);
});

withAndWithoutScripts(() => {
  test("the signature checker shows the signed text and names the slip", async ({ shop, open, drawer }) => {
    const { deliveryId } = await shop.deliver('{"event":"a.b","transactionId":"t","status":"s","rate":1.50}', 401);
    const sent = shop.receiver.log[0];
    await open(`/webhooks/historico?entrega=${deliveryId}`);
    await drawer.getByRole("link", { name: "Verificador de assinatura" }).click();
    await expect(drawer).toContainText(`${sent.headers["x-infi-timestamp"]}.${sent.body}`);
    for (const [body, verdict] of [
      [JSON.stringify(JSON.parse(sent.body)), "serializado de novo"],
      [sent.body, "A assinatura confere"],
    ]) {
      await drawer
        .getByLabel("Assinatura que o seu código calculou")
        .fill(signature(shop.webhook.secret, { ...sent, body }));
      await drawer.getByRole("button", { name: "Verificar" }).click();
      await expect(drawer.getByRole("status")).toContainText(verdict);
    }
  });

  test("tests report what the handler did", async ({ page, shop, open, drawer }) => {
    await open("/webhooks/configuracao");
    await page.getByRole("link", { name: "Testar" }).click();
    await drawer.getByRole("button", { name: "Enviar teste" }).click();
    await expect(drawer.getByRole("status")).toContainText(/aceita evento válido.*HTTP 200 em \d+/);
    await drawer.getByRole("button", { name: "Testar integração" }).click();
    await expect(drawer.getByRole("status")).toContainText("aceita assinatura inválida");
    expect(shop.receiver.log.map(({ headers }) => headers["x-infi-event"])).toEqual(Array(5).fill("webhook.test"));
  });

  test("pause, rotate and add a header, then resume", async ({ page, shop, open, drawer }) => {
    await open("/webhooks/configuracao");
    await page.getByRole("button", { name: "Pausar" }).click();
    await expect(page.getByText("Pausado")).toBeVisible();
    await shop.call("POST", "/v1/events", paid("t"));

    await page.getByRole("button", { name: "Revelar segredo" }).click();
    await expect(page.getByText(shop.webhook.secret)).toBeVisible();
    await page.getByRole("link", { name: "Editar" }).click();
    await drawer.getByRole("link", { name: "Segredo" }).click();
    await drawer.getByRole("button", { name: "Gerar novo segredo" }).click();
    const secret = await drawer.getByRole("status").locator("code").innerText();
    await drawer.getByRole("button", { name: "Ativar novo segredo" }).click();
    await expect(drawer).toContainText("O novo segredo está ativo");
    await expect(page.getByText(shop.webhook.secret)).toHaveCount(0);

    await drawer.getByRole("link", { name: "Cabeçalhos" }).click();
    await drawer.getByLabel("Nome").fill("X-Infi-Event");
    await drawer.getByLabel("Valor").fill("token");
    await drawer.getByRole("button", { name: "Salvar cabeçalho" }).click();
    await expect(drawer.getByRole("alert")).toContainText("reservado");
    await drawer.getByLabel("Nome").fill("X-Key");
    await drawer.getByRole("button", { name: "Salvar cabeçalho" }).click();
    await expect(drawer).toContainText("X-Key: ••••");
    await drawer.getByRole("link", { name: "Fechar" }).click();

    expect(shop.receiver.log).toEqual([]);
    await page.getByRole("button", { name: "Retomar" }).click();
    await expect.poll(() => shop.receiver.log.length).toBe(1);
    expect(shop.receiver.log[0].headers).toMatchObject({
      "x-key": "token",
      "x-infi-signature": signature(secret, shop.receiver.log[0]),
    });
  });

  test("an API key is shown once, works, and is revoked", async ({ page, server, open }) => {
    await open("/chaves");
    await page.getByLabel("Nome da nova chave").fill("ERP");
    await page.getByRole("button", { name: "Criar chave" }).click();
    const key = await page.getByRole("status").locator("code").innerText();
    const status = async (): Promise<number> =>
      (await fetch(`${server.url}/v1/balance`, { headers: { Authorization: `Bearer ${key}` } })).status;
    expect(await status()).toBe(200);
    await open("/chaves");
    expect(await page.content()).not.toContain(key);
    await page.getByText("Revogar", { exact: true }).click();
    await page.getByRole("button", { name: "Revogar de vez" }).click();
    await expect(page.getByText("Nenhuma chave ainda")).toBeVisible();
    expect(await status()).toBe(401);
  });
});

test("Reenviar em ordem says what doesn't fit, and sends the rest oldest first", async ({
  page,
  shop,
  open,
  drawer,
  rows,
}) => {
  await shop.deliverMany(12, "tx", 400);
  await shop.deliver(paid("waiting"), 503);
  await open("/webhooks/historico?status=failed");
  await expect(page.getByRole("link", { name: "1 aguardando retentativa" })).toBeVisible();
  const sent = (from: number): string[] =>
    shop.receiver.log.slice(from).map(({ body }) => JSON.parse(body).transactionId);

  for (const id of ["tx-11", "tx-10"]) await page.getByLabel(`Marcar ${id}`).check();
  await page.getByRole("button", { name: "Reenviar em ordem" }).click();
  await drawer.getByRole("button", { name: "Começar" }).click();
  await expect(drawer).toContainText(/Interrompido: 0 de 2.*Falhou \(HTTP 503\).*Não enviada/);
  expect(sent(13)).toEqual(["tx-10"]);

  shop.receiver.answer = 200;
  await open("/webhooks/historico");
  await page.getByRole("button", { name: "Reenviar em ordem" }).click();
  await expect(drawer).toContainText("4 entregas não cabem no limite");
  await drawer.getByRole("button", { name: "Começar" }).click();
  await expect(drawer).toContainText("Concluído: 9 de 9 com sucesso");
  expect(sent(14)).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8].map((index) => `tx-${index}`));

  await page.keyboard.press("Escape");
  await rows.last().getByRole("link", { name: "Detalhes" }).click();
  await expect(drawer).toContainText("vai ignorar o reenvio");
  await expect(drawer.getByRole("link", { name: "Pedir recuperação" })).toBeVisible();
});
