"""The receiver of relayed replies, run as a user would run it."""

import datetime
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from standardwebhooks import Webhook

RECEIVER = Path(__file__).parents[1] / "replies/reply_receiver.py"


@pytest.fixture
def receiver(admin, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    route = admin.post("/v1/subscriptions", json={"kind": "replies", "url": url, "prefix": "mail-"}).json()
    env = os.environ | {"HANDOFFD_WEBHOOK_SECRET": route["secret"]}
    command = ["timeout", "60", sys.executable, RECEIVER, str(port)]
    with subprocess.Popen(command, env=env, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        yield url, route["secret"], process.stdout
        process.terminate()
    admin.delete(f"/v1/subscriptions/{route['id']}")


def test_it_delivers_each_signed_reply_once(admin, keys, receiver):
    url, secret, output = receiver

    def reply(text):
        body, agent = {"kind": "reply", "body": text, "send": True}, {"Authorization": f"Bearer {keys['triage']}"}
        return admin.post("/v1/tickets/mail-1/messages", json=body, headers=agent).json()["message"]["id"]

    first = reply("Your refund is on its way.")
    assert output.readline() == "mail-1: Your refund is on its way.\n"

    now = datetime.datetime.now(datetime.UTC)
    retry = json.dumps({"type": "reply.send", "ticket_id": "mail-1", "data": {"message_id": first, "body": "Again."}})
    headers = {"webhook-id": first, "webhook-timestamp": str(int(now.timestamp()))}
    for signed, status in [(retry, 204), ("another body", 401)]:
        signature = {"webhook-signature": Webhook(secret).sign(first, now, signed)}
        assert httpx2.post(url, content=retry, headers=headers | signature, trust_env=False).status_code == status

    reply("Anything else?")
    assert output.readline() == "mail-1: Anything else?\n"
