"""One real handoffd for the session, as a pytest plugin for the recipes and the Python client."""

import json
import os
import secrets
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import httpx2
import pytest

BINARY = os.environ.get("HANDOFFD_BIN", Path(__file__).parents[2] / "target/debug/handoffd")
NOTICE = "A colleague will reply here."
DESKS = {
    "support": {"description": "Whatever no other desk takes.", "customer_notice": NOTICE},
    "refund-exceptions": {"description": "Refunds above the agent's cap.", "customer_notice": NOTICE},
    "billing": {"description": "Invoices.", "kind": "agent", "sla": {"escalate_to": "support"}},
}


def listening_url(process, log):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        for line in log.read_text().splitlines(keepends=True):
            if '"listening"' in line and line.endswith("\n"):
                return json.loads(line)["url"]
        time.sleep(0.05)
    pytest.fail(f"handoffd did not start:\n{log.read_text()}")


@pytest.fixture(scope="session")
def admin():
    key = secrets.token_hex(24)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HANDOFFD_", "DATABASE_"))}
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o711)  # Under root, Postgres runs as another user.
        log = Path(folder, "log")
        settings = {"HANDOFFD_DATA_DIR": f"{folder}/data", "HANDOFFD_LISTEN": "127.0.0.1:0", "HANDOFFD_ADMIN_KEY": key}
        settings["HANDOFFD_ALLOW_TARGETS"] = "127.0.0.1"
        with (
            log.open("w") as out,
            subprocess.Popen(BINARY, env=inherited | settings, stdout=out, stderr=out) as process,
        ):
            try:
                headers = {"Authorization": f"Bearer {key}"}
                with httpx2.Client(base_url=listening_url(process, log), headers=headers, trust_env=False) as http:
                    for name, desk in DESKS.items():
                        http.put(f"/v1/desks/{name}", json=desk).raise_for_status()
                    yield http
            finally:
                process.terminate()


@pytest.fixture(scope="session")
def keys(admin):
    def create(name, desks):
        body = {"name": name, "role": "agent", "desks": desks}
        return admin.post("/v1/keys", json=body).raise_for_status().json()["key"]

    return {"triage": create("triage", []), "billing": create("billing", ["billing"])}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Fails the test even if an SDK swallows the refusal."""
    outside = []
    resolve = socket.getaddrinfo

    def guarded(host, *rest, **named):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            outside.append(host)
            raise OSError(f"{host} is not loopback")
        return resolve(host, *rest, **named)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("LANGSMITH_TRACING_V2", "false")
    yield
    assert outside == []
