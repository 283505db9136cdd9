import { expect, paid, test, withAndWithoutScripts } from "../support/test.ts";

withAndWithoutScripts(() => {
  test("add, after a refusal that keeps what was typed", async ({ page, shop, open, drawer }) => {
    await open("/webhooks/configuracao");
    await page.getByRole("link", { name: "Adicionar webhook" }).click();
    await drawer.getByLabel("URL").fill("loja.example/hook");
    await drawer.getByLabel("Descrição").fill("Estoque");
    await drawer.getByLabel("Estornos").check();
    await drawer.getByLabel("Saques").check();
    await drawer.getByRole("button", { name: "Adicionar" }).click();
    await expect(drawer).toContainText("A URL deve começar com https://");
    await expect(drawer.getByLabel("URL")).toHaveValue("loja.example/hook");

    await drawer.getByLabel("URL").fill(` ${shop.receiver.url}/2 `);
    await drawer.getByRole("button", { name: "Adicionar" }).click();
    await expect(page.locator(".webhook").first()).toContainText(/Estoque.*hook\/2.*Estornos, Saques/);
    await expect(drawer).toHaveCount(0);

    expect(await page.content()).not.toContain(shop.webhook.secret);
    await page.getByRole("button", { name: "Revelar segredo" }).last().click();
    await expect(page.getByText(shop.webhook.secret)).toBeVisible();
  });

  test("an edit or removal that ends pending deliveries asks first", async ({ page, shop, open, drawer }) => {
    await shop.deliverMany(2, "tx", 500);
    await open("/webhooks/configuracao");
    await page.getByRole("link", { name: "Editar" }).click();
    await drawer.getByLabel("URL").fill(`${shop.receiver.url}/new`);
    await drawer.getByRole("button", { name: "Salvar" }).click();
    await expect(drawer).toContainText("Isto encerra 2 entregas pendentes.");
    await drawer.getByRole("button", { name: "Encerrar e salvar" }).click();
    await expect(page.locator(".webhook")).toContainText("hook/new");

    await shop.deliver(paid("later"), 500);
    await page.getByRole("link", { name: "Editar" }).click();
    await drawer.getByText("Remover este webhook").click();
    await drawer.getByRole("button", { name: "Remover", exact: true }).click();
    await expect(drawer).toContainText("Isto encerra 1 entrega pendente.");
    await drawer.getByRole("button", { name: "Encerrar e remover" }).click();
    await expect(page.getByText("Nenhum webhook ainda")).toBeVisible();
  });

  test("sign in by password, land on the pasted link, and sign out", async ({ page, shop, server, drawer }) => {
    const email = `${shop.id}@loja.test`;
    server.run(
      ["user", "add", email, "--merchant", shop.id, "--role", "member", "--password-stdin"],
      "uma senha longa\n",
    );
    await shop.deliver(paid("tx-1"));
    await page.goto(`${server.url}/pagamentos?transacao=tx-1`);
    await page.getByLabel("E-mail").fill(email);
    await page.getByLabel("Senha").fill("uma senha errada");
    await page.getByRole("button", { name: "Entrar" }).click();
    await expect(page.getByRole("alert")).toHaveText("E-mail ou senha incorretos.");
    await page.getByLabel("Senha").fill("uma senha longa");
    await page.getByRole("button", { name: "Entrar" }).click();
    await expect(drawer).toContainText("tx-1");
    await page.getByRole("button", { name: "Sair" }).click();
    await expect(page.getByRole("heading", { name: "Entre na sua conta" })).toBeVisible();
  });
});
