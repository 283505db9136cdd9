import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface Received {
  path?: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** A merchant's server, with its own log. */
export class Receiver {
  url = "";
  log: Received[] = [];
  /** A status, or a hang-up. A promise holds the request until it settles. */
  answer: number | "hang up" | Promise<number> = 200;

  private server = createServer(async (request, response) => {
    this.log.push({ path: request.url, headers: request.headers, body: await text(request) });
    const status = await this.answer;
    if (status === "hang up") response.destroy();
    else response.writeHead(status).end(`resposta ${status}`);
  });

  async start(): Promise<this> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/hook`;
    return this;
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }
}
