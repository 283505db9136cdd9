"""Runs schemathesis against a server of its own: no 5xx, and no answer that the document does not describe."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

KEY = secrets.token_hex(32)
HEADERS = {"Authorization": f"Bearer {KEY}", "X-Infi-Merchant": "a"}
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def call(url: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(urllib.request.Request(url, data, HEADERS)) as answer:
        return json.load(answer)


def seed(url: str) -> dict[str, str]:
    """Real ids, so that the successful answers are checked too. The webhook is the server's own /healthz."""
    call(f"{url}/v1/merchants", {"merchantId": "a", "name": "A"})
    webhook = call(f"{url}/v1/webhooks", {"url": f"{url}/healthz"})["webhookId"]
    call(f"{url}/v1/events", {"event": "a.b", "transactionId": "t", "status": "s", "payer": {"name": "N"}})
    return {
        "webhooks": webhook,
        "transactions": "t",
        "deliveries": call(f"{url}/v1/deliveries")["deliveries"][0]["deliveryId"],
        "recoveries": call(f"{url}/v1/recoveries", {"webhookId": webhook, "since": 0})["recoveryId"],
    }


def document(url: str, ids: dict[str, str]) -> Any:
    spec = call(f"{url}/openapi.json")
    # A made-up URL would be looked up, and perhaps called. Only this server's own is ever offered.
    spec["components"]["schemas"]["WebhookChange"]["properties"]["url"] = {"const": f"{url}/healthz"}
    for path, item in spec["paths"].items():
        for method, operation in item.items():
            for parameter in operation.get("parameters", []):
                if parameter["in"] == "path" and method != "delete":
                    parameter["example"] = ids[path.split("/")[2]]
    return spec


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        settings = {"INFI_LISTEN": "127.0.0.1:0", "INFI_PLATFORM_KEY": KEY, "INFI_ALLOW_NETWORKS": "127.0.0.1"}
        command = [os.path.abspath(sys.argv[1]), "serve"]
        with subprocess.Popen(command, cwd=folder, env=settings, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                url = "http://" + server.stdout.readline().split()[-1]
                Path(folder, "openapi.json").write_text(json.dumps(document(url, seed(url))))
                run = [str(Path(sys.executable).with_name("schemathesis")), "run", "openapi.json", "--url", url]
                run += ["--checks", CHECKS, "--seed", "1", "--max-examples", "25"]
                run += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
                run += [f"--header={name}: {value}" for name, value in HEADERS.items()]
                return subprocess.run(run, cwd=folder, check=False).returncode
            finally:
                server.terminate()


if __name__ == "__main__":
    sys.exit(main())
