import { signInAsStaff, submitPassword } from "../support/staff.ts";
import { expect, hydrated, paid, test } from "../support/test.ts";

test("staff find a payment, see it masked, reveal it, and hand the merchant the link", async ({
  page,
  shop,
  server,
  drawer,
}) => {
  await shop.deliver(paid("t", { endToEndId: `E-${shop.id}` }), 401);
  const email = await signInAsStaff(page, server, "support");
  await hydrated(page);
  await page.getByRole("searchbox").fill(` E-${shop.id} `);
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "Detalhes" }).click();
  await expect(page.getByText("como equipe da INFI")).toContainText(shop.id);
  await expect(drawer).toContainText("***.982.247-**");
  expect(await page.content()).not.toContain("Conceição");
  await hydrated(page);

  await drawer.getByRole("link", { name: "Revelar" }).click();
  await drawer.getByLabel("Motivo").fill("chamado 7");
  await drawer.getByRole("button", { name: "Revelar" }).click();
  await expect(drawer.locator(".payload")).toContainText("João Conceição");
  await drawer.getByRole("button", { name: "Reenviar webhook" }).click();
  await expect(drawer).toContainText(`por ${email}`);

  const link = page.url();
  await shop.signIn(page, "viewer");
  await page.goto(link);
  await expect(drawer.locator(".payload")).toContainText("João Conceição");
  await page.getByRole("link", { name: "Auditoria" }).click();
  await expect(page.getByRole("row", { name: /Revelou.*chamado 7/ })).toContainText(email);
});

test("a merchant asks for a recovery, and staff run it", async ({ page, shop, server, open, drawer }) => {
  await shop.deliverMany(15, "tx", 400);
  await open("/webhooks/historico");
  await page.getByRole("link", { name: "Pedir recuperação" }).click();
  await drawer.getByLabel("Qual webhook, e desde quando?").fill("desde o deploy de hoje");
  await drawer.getByRole("button", { name: "Enviar pedido" }).click();
  await expect(drawer).toContainText("O seu pedido está com o suporte");

  shop.receiver.answer = 200;
  await signInAsStaff(page, server, "support");
  await page.getByRole("listitem").filter({ hasText: shop.id }).getByRole("link", { name: "Atender" }).click();
  await hydrated(page);
  await page.getByRole("button", { name: "Contar" }).click();
  await expect(page.getByText("15 eventos (R$ 18.518,40) a enviar")).toBeVisible();
  await page.getByRole("button", { name: "Iniciar recuperação" }).click();
  await expect(page.getByRole("listitem").filter({ hasText: "Concluída" })).toContainText("aceitos: 15");
  await expect(page.getByText("desde o deploy de hoje")).toHaveCount(0);
  expect(shop.receiver.log).toHaveLength(30);
});

test("an operator creates an account and invites its admin, who sets and changes a password", async ({
  page,
  shop,
  server,
}) => {
  const [id, email] = [`${shop.id}-nova`, `${shop.id}@nova.test`];
  await signInAsStaff(page, server, "operator");
  await page.getByText("Nova conta").click();
  await page.getByLabel("merchantId").fill(id);
  await page.getByLabel("Nome", { exact: true }).fill("Loja Nova");
  await page.getByRole("button", { name: "Criar conta" }).click();
  await expect(page.getByText("Conta criada")).toBeVisible();

  await page.goto(`${server.url}/equipe?conta=${id}`);
  await page.getByLabel("E-mail").fill(email);
  await page.getByLabel("Papel").selectOption("admin");
  await page.getByRole("button", { name: "Convidar" }).click();
  await page.goto(await page.getByRole("status").locator("code").innerText());
  await page.getByLabel("Nova senha").fill("a primeira senha");
  await page.getByRole("button", { name: "Entrar" }).click();

  await page.getByRole("link", { name: "Meu acesso" }).click();
  await page.getByLabel("Senha atual").first().fill("a primeira senha");
  await page.getByLabel("Nova senha").fill("a segunda senha");
  await page.getByRole("button", { name: "Alterar senha" }).click();
  await expect(page.getByText("Senha alterada")).toBeVisible();
  await submitPassword(page, server.url, email, "a segunda senha");
  await expect(page.getByRole("heading", { name: "Visão geral" })).toBeVisible();
});
