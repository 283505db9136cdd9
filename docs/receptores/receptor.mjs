// Receptor de webhooks da INFI em Node 20 ou mais novo.
//   npm install better-sqlite3@12
//   INFI_SECRETS=whsec_... node receptor.mjs
import { createHmac, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";
import Database from "better-sqlite3";

const SEGREDOS = process.env.INFI_SECRETS.split(",").filter(Boolean); // dois, durante uma rotação
const TOLERANCIA = 5 * 60;
const MEMORIA = 90 * 24 * 60 * 60; // um reenvio pode vir até 60 dias depois
const LIMITE = 512 * 1024;

const banco = new Database(process.env.BANCO ?? "loja.db");
banco.exec(`
  CREATE TABLE IF NOT EXISTS eventos (event_id TEXT PRIMARY KEY, recebido_em INTEGER NOT NULL);
  CREATE INDEX IF NOT EXISTS eventos_por_idade ON eventos (recebido_em);
  CREATE TABLE IF NOT EXISTS pagamentos (transaction_id TEXT PRIMARY KEY, liquido INTEGER NOT NULL);`);

/** @type {(timestamp: string, assinatura: string, corpo: Buffer, agora: number) => boolean} */
const autentico = (timestamp, assinatura, corpo, agora) =>
  Math.abs(agora - Number(timestamp)) <= TOLERANCIA &&
  SEGREDOS.some((segredo) => {
    const hmac = createHmac("sha256", segredo).update(`${timestamp}.`).update(corpo);
    const [esperada, recebida] = [Buffer.from(`sha256=${hmac.digest("hex")}`), Buffer.from(assinatura)];
    return esperada.length === recebida.length && timingSafeEqual(esperada, recebida);
  });

// O eventId e o efeito entram na mesma transação: ou ficam os dois, ou nenhum.
const processar = banco.transaction((evento, agora) => {
  banco.prepare("DELETE FROM eventos WHERE recebido_em < ?").run(agora - MEMORIA);
  const novo = banco.prepare("INSERT OR IGNORE INTO eventos VALUES (?, ?)").run(evento.eventId, agora).changes;
  if (novo && evento.event === "transaction.paid") {
    // Libere o pedido aqui.
    banco
      .prepare("INSERT INTO pagamentos VALUES (?, ?) ON CONFLICT DO NOTHING")
      .run(evento.transactionId, evento.netCents);
  }
});

createServer(async (requisicao, resposta) => {
  try {
    if (!(Number(requisicao.headers["content-length"]) <= LIMITE)) return resposta.writeHead(413).end();
    const corpo = Buffer.concat(await requisicao.toArray());
    const { "x-infi-timestamp": timestamp = "", "x-infi-signature": assinatura = "" } = requisicao.headers;
    const agora = Math.floor(Date.now() / 1000);
    if (!autentico(String(timestamp), String(assinatura), corpo, agora)) return resposta.writeHead(401).end();
    processar(JSON.parse(corpo.toString()), agora);
    resposta.writeHead(200).end();
  } catch (erro) {
    console.error(erro);
    resposta.writeHead(500).end(); // a INFI tenta de novo
  }
}).listen(Number(process.env.PORT ?? 8000), "127.0.0.1");
