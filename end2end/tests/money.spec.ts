import { expect, paid, test, withAndWithoutScripts } from "../support/test.ts";

function refund(total: number, endToEndId: string): object {
  const event = "transaction.partially_refunded";
  return paid("t", { event, status: "partially_refunded", refundedAmountCents: total, endToEndId });
}

withAndWithoutScripts(() => {
  test("a refund's id finds the payment, and the history says what moved", async ({ shop, open, rows, drawer }) => {
    await shop.deliver(paid("t", { endToEndId: "E1" }));
    await shop.deliver(refund(2500, "D1"));
    await shop.deliver(refund(6000, "D2"));

    await open("/pagamentos?busca=D1");
    await rows.getByRole("link").click();
    await expect(drawer).toContainText(/endToEndId\s*E1.*R\$ 25,00\s*D1.*R\$ 35,00\s*D2/);
    await drawer.getByRole("link", { name: "Ver no histórico" }).click();
    await expect(rows).toContainText(["-R$ 35,00", "-R$ 25,00", "R$ 1.234,56"]);
  });
});

test("an open drawer comes to show a second payment", async ({ shop, open, drawer }) => {
  await shop.deliver(paid("t", { endToEndId: "E1" }));
  await open("/pagamentos?transacao=t");
  await expect(drawer).toContainText("E1");
  await expect(drawer).not.toContainText("Dois pagamentos");
  await shop.deliver(paid("t", { endToEndId: "E2", paidAt: 1715000060000 }));
  await expect(drawer.locator(".notice").filter({ hasText: "Dois pagamentos" })).toContainText("E2");
});
