"""Receptor de webhooks da INFI em Python 3.9 ou mais novo.

INFI_SECRETS=whsec_... python3 receptor.py
"""

import hmac
import json
import os
import sqlite3
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

SEGREDOS = [s for s in os.environ["INFI_SECRETS"].split(",") if s]  # dois, durante uma rotação
TOLERANCIA = 5 * 60
MEMORIA = 90 * 24 * 60 * 60  # um reenvio pode vir até 60 dias depois
LIMITE = 512 * 1024
TABELAS = """
    CREATE TABLE IF NOT EXISTS eventos (event_id TEXT PRIMARY KEY, recebido_em INTEGER NOT NULL);
    CREATE INDEX IF NOT EXISTS eventos_por_idade ON eventos (recebido_em);
    CREATE TABLE IF NOT EXISTS pagamentos (transaction_id TEXT PRIMARY KEY, liquido INTEGER NOT NULL);
"""


def autentico(timestamp: str, assinatura: str, corpo: bytes, agora: int) -> bool:
    if not timestamp.isdecimal() or abs(agora - int(timestamp)) > TOLERANCIA:
        return False
    texto = timestamp.encode() + b"." + corpo
    esperadas = ["sha256=" + hmac.new(s.encode(), texto, "sha256").hexdigest() for s in SEGREDOS]
    return any(hmac.compare_digest(e.encode(), assinatura.encode()) for e in esperadas)


def processar(evento: dict[str, Any], agora: int) -> None:
    # O eventId e o efeito entram na mesma transação: ou ficam os dois, ou nenhum.
    with closing(sqlite3.connect(os.environ.get("BANCO", "loja.db"))) as banco, banco:
        banco.executescript(TABELAS)
        banco.execute("DELETE FROM eventos WHERE recebido_em < ?", (agora - MEMORIA,))
        novo = banco.execute("INSERT OR IGNORE INTO eventos VALUES (?, ?)", (evento["eventId"], agora)).rowcount
        if novo and evento["event"] == "transaction.paid":
            # Libere o pedido aqui.
            pagamento = (evento["transactionId"], evento["netCents"])
            banco.execute("INSERT INTO pagamentos VALUES (?, ?) ON CONFLICT DO NOTHING", pagamento)


class Receptor(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        try:
            status = self.receber()
        except Exception as erro:
            self.log_error("%r", erro)
            status = 500  # a INFI tenta de novo
        self.send_response(status)
        self.end_headers()

    def receber(self) -> int:
        tamanho = int(self.headers.get("Content-Length", 0))
        if not 0 <= tamanho <= LIMITE:
            return 413
        corpo, agora = self.rfile.read(tamanho), int(time.time())
        timestamp, assinatura = self.headers.get("X-Infi-Timestamp", ""), self.headers.get("X-Infi-Signature", "")
        if not autentico(timestamp, assinatura, corpo, agora):
            return 401
        processar(json.loads(corpo), agora)
        return 200


ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", 8000))), Receptor).serve_forever()
