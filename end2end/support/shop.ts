import { randomUUID } from "node:crypto";
import { expect, type Page } from "@playwright/test";
import type { Receiver } from "./receiver.ts";
import { PLATFORM_KEY, type Server } from "./server.ts";

interface Delivery {
  deliveryId: string;
  eventId: string;
  attemptCount: number;
}

export function paid(transactionId: string, more: object = {}): object {
  const payer = { name: "João Conceição", document: "52998224725" };
  return {
    event: "transaction.paid",
    transactionId,
    status: "paid",
    amountCents: 123456,
    netCents: 123400,
    paidAt: 1715000000000,
    payer,
    ...more,
  };
}

/** A merchant, as the platform's key reaches it. */
export class Shop {
  id = `loja-${randomUUID().slice(0, 8)}`;
  webhook = { webhookId: "", secret: "" };

  constructor(
    public server: Server,
    public receiver: Receiver,
  ) {}

  async call<T>(method: string, path: string, body?: object | string): Promise<T> {
    const response = await fetch(this.server.url + path, {
      method,
      headers: { Authorization: `Bearer ${PLATFORM_KEY}`, "X-Infi-Merchant": this.id },
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });
    const text = await response.text();
    expect(response.ok, text).toBe(true);
    return JSON.parse(text || "null") as T;
  }

  async create(): Promise<this> {
    await this.call("POST", "/v1/merchants", { merchantId: this.id, name: `Loja ${this.id}` });
    this.webhook = await this.call("POST", "/v1/webhooks", { url: this.receiver.url });
    return this;
  }

  async removeWebhook(): Promise<void> {
    await this.call("DELETE", `/v1/webhooks/${this.webhook.webhookId}?discardPending=true`);
  }

  /** Publishes, and waits for the first attempt, which is answered `status`. */
  async deliver(event: object | string, status = 200): Promise<Delivery> {
    this.receiver.answer = status;
    const { eventId } = await this.call<{ eventId: string }>("POST", "/v1/events", event);
    const read = async (): Promise<Delivery> =>
      (await this.call<{ deliveries: Delivery[] }>("GET", `/v1/deliveries?eventId=${eventId}`)).deliveries[0];
    await expect.poll(async () => (await read()).attemptCount, { intervals: [10, 50] }).toBeGreaterThan(0);
    return read();
  }

  async deliverMany(count: number, prefix: string, status = 200): Promise<void> {
    for (let index = 0; index < count; index++) await this.deliver(paid(`${prefix}-${index}`), status);
  }

  async signIn(page: Page, role = "admin"): Promise<void> {
    const { url } = await this.call<{ url: string }>("POST", "/v1/portal-links", { actor: `${role}@loja.test`, role });
    await page.goto(url);
    await page.getByRole("button", { name: "Entrar" }).click();
    await expect(page.getByRole("button", { name: "Sair" })).toBeVisible();
  }
}
