"""Delivers handoffd's relayed replies. Usage: HANDOFFD_WEBHOOK_SECRET=whsec_... python reply_receiver.py PORT"""

import os
import sqlite3
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

webhook = Webhook(os.environ["HANDOFFD_WEBHOOK_SECRET"])
delivered = sqlite3.connect("delivered.db")
delivered.execute("create table if not exists delivered (message_id text primary key)")


def deliver(ticket_id: str, text: str) -> None:
    """Put your own mail or chat code here. If it raises, handoffd tries again."""
    print(f"{ticket_id}: {text}", flush=True)


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        try:
            post = webhook.verify(self.rfile.read(int(self.headers["content-length"])), dict(self.headers))
        except WebhookVerificationError:
            return self.send_error(401)
        if post["type"] == "reply.send":
            with delivered:  # A retry has the same id. The row is kept only if `deliver` returns.
                insert = delivered.execute("insert or ignore into delivered values (?)", [post["data"]["message_id"]])
                if insert.rowcount:
                    deliver(post["ticket_id"], post["data"]["body"])
        self.send_response(204)
        self.end_headers()


HTTPServer(("127.0.0.1", int(sys.argv[1])), Receiver).serve_forever()
