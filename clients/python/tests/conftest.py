"""A ticket for each test, on the real service."""

import secrets
import time
from urllib.parse import quote

import pytest

from handoffd import Handoffd
from service import DESKS, NOTICE
from stand_ins import AnthropicApi, OpenAiApi, Relay, ReplyRoute

pytest.register_assert_rewrite("behaviours")


class Ticket:
    """A ticket as its customer and a person see it."""

    notice = NOTICE

    def __init__(self, admin):
        self.id = f"shop/#{secrets.token_hex(4)} é&+x"
        self.path = f"/v1/tickets/{quote(self.id, safe='')}"
        self.admin = admin
        self.relay = Relay(admin.base_url)
        self.route = None
        self.sent = []
        self.ids = []

    def start(self, **options):
        return Handoffd(send=None if self.route else self.deliver).start(self.id, "Refund my order.", **options)

    def add_route(self):
        self.route = ReplyRoute(self.sent)
        route = {"kind": "replies", "url": self.route.url, "prefix": self.id[:14]}
        self.subscription = self.admin.post("/v1/subscriptions", json=route).raise_for_status().json()["id"]

    def deliver(self, outgoing):
        assert outgoing.ticket_id == self.id
        assert outgoing.text == NOTICE or outgoing.text in self.replies(), "sent before it was recorded"
        self.sent.append(outgoing.text)
        self.ids.append(outgoing.id)

    def expect_sent(self, *texts):
        deadline = time.monotonic() + 10
        while len(self.sent) < len(texts) and time.monotonic() < deadline:
            time.sleep(0.01)
        assert self.sent == list(texts)

    def expect_reply(self, outcome, text):
        assert (outcome.kind, self.sent, self.replies()) == ("replied", [text], [text])

    def expect_give_up(self, outcome, detail):
        assert (outcome.kind, self.sent, self.replies()) == ("gave_up", [NOTICE], [])
        assert detail in self.read()["handoff"]["give_up"]["detail"]

    def read(self):
        return self.admin.get(self.path).raise_for_status().json()

    def events(self, kind):
        events = self.admin.get(f"{self.path}/events").raise_for_status().json()["data"]
        return [event for event in events if event["type"] == kind]

    def replies(self):
        return [event["data"]["body"] for event in self.events("message.recorded")]

    def do(self, command, **body):
        self.admin.post(f"{self.path}/{command}", json=body).raise_for_status()


@pytest.fixture(scope="session", autouse=True)
def default_desk(admin):
    admin.put("/v1/desks/support", json=DESKS["support"] | {"default": True}).raise_for_status()


@pytest.fixture
def ticket(admin, keys, monkeypatch):
    ticket = Ticket(admin)
    monkeypatch.setenv("HANDOFFD_URL", ticket.relay.url)
    monkeypatch.setenv("HANDOFFD_AGENT_KEY", keys["triage"])
    monkeypatch.setenv("HANDOFFD_SPECIALIST_KEY", keys["billing"])
    yield ticket
    ticket.relay.close()
    if ticket.route:
        admin.delete(f"/v1/subscriptions/{ticket.subscription}")
        ticket.route.close()


@pytest.fixture
def anthropic_api(monkeypatch):
    api = AnthropicApi()
    monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "stand-in")
    yield api
    api.close()


@pytest.fixture
def openai_api(monkeypatch):
    api = OpenAiApi()
    monkeypatch.setenv("OPENAI_BASE_URL", api.url)
    monkeypatch.setenv("OPENAI_API_KEY", "fake")
    yield api
    api.close()
