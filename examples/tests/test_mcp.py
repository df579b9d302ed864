"""Runs once in each environment, with the recipe for the client that it holds."""

import secrets
import socket
from importlib import import_module
from importlib.metadata import version
from urllib.parse import quote

import pytest
from anthropic.resources import AsyncMessages
from anthropic.types import Message

from mcp_run import HandoffdError, Run

pytestmark = pytest.mark.anyio

Mcp = import_module(f"mcp_v{version('mcp').split('.')[0]}").Mcp
NOTICE = "A colleague will reply here."
PACKET = {
    "finish_line": "Refund posted or written refusal sent.",
    "evidence_ids": ["INV-441"],
    "next_action": "Approve the 740 refund or send the drafted refusal.",
    "limits": {"grants_refused": ["refund above 200"]},
}
GOOD = ("transfer_to_mcp_refunds", {"packet": PACKET})
BAD = ("transfer_to_mcp_refunds", {"packet": PACKET | {"next_action": "Please look into this"}})


@pytest.fixture(scope="module")
def key(admin):
    """The service is shared, so this adds its own desks and takes them out of use afterwards."""
    desks = {"mcp-refunds": {}, "mcp-robot": {"kind": "agent", "sla": {"escalate_to": "mcp-refunds"}}}
    if not any(desk.get("default") for desk in admin.get("/v1/desks").json()["data"]):
        desks["mcp-default"] = {"default": True}
    plain = {"description": "Refunds.", "customer_notice": NOTICE}
    for name, settings in desks.items():
        admin.put(f"/v1/desks/{name}", json=plain | settings).raise_for_status()
    yield admin.post("/v1/keys", json={"name": "mcp", "role": "agent"}).raise_for_status().json()["key"]
    for name, settings in desks.items():
        admin.put(f"/v1/desks/{name}", json=plain | settings | {"offered": False, "default": False}).raise_for_status()


class Chat:
    """A ticket, its customer and a scripted model."""

    def __init__(self, admin, key):
        self.admin, self.key = admin, key
        self.id = f"mcp/#{secrets.token_hex(4)} é&+"
        self.path = f"/v1/tickets/{quote(self.id, safe='')}"
        self.sent, self.requests = {}, []

    async def play(self, *turns, message_id=None, mcp=None, **options):
        self.turns = list(turns)
        options = {"url": str(self.admin.base_url).rstrip("/"), "key": self.key, "send": self.send} | options
        return await Run(mcp or Mcp(), self.id, **options).answer("scripted", "Refund my order.", message_id)

    async def send(self, text, send_id):
        self.sent[send_id] = text

    async def create(self, **request):
        self.requests.append(request)
        while callable(turn := self.turns.pop(0)):
            turn()
        if isinstance(turn, Exception):
            raise turn
        if isinstance(turn, str):
            return Message.construct(stop_reason="end_turn", content=[{"type": "text", "text": turn}])
        call = {"type": "tool_use", "id": "call", "name": turn[0], "input": turn[1]}
        return Message.construct(stop_reason="tool_use", content=[call])

    def read(self, suffix=""):
        return self.admin.get(self.path + suffix).raise_for_status().json()

    def count(self, kind):
        return [event["type"] for event in self.read("/events")["data"]].count(kind)

    def post(self, verb, **body):
        self.admin.post(f"{self.path}/{verb}", json=body).raise_for_status()


@pytest.fixture
def chat(admin, key, monkeypatch):
    chat = Chat(admin, key)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "stand-in")
    monkeypatch.setattr(AsyncMessages, "create", chat.create)
    return chat


async def test_a_message_that_comes_twice_is_answered_once(chat):
    for _ in range(2):
        assert await chat.play("Hello.", message_id="m-1") == "replied"
    assert list(chat.sent.values()) == ["Hello."]
    assert (chat.count("customer.wrote"), chat.count("message.recorded")) == (1, 1)


async def test_a_repair_hands_off_with_the_runs_own_fields(chat):
    forged = GOOD[1] | {"ticket_id": "other", "customer": "other", "context": {"thread_url": "https://other.example/"}}
    link = "https://mail.example/1"
    assert await chat.play(BAD, (GOOD[0], forged), customer="c-1", thread_url=link) == "handed_off"
    assert "vague_action" in str(chat.requests[1]["messages"])
    assert all(tool["name"].startswith("transfer_to_") for tool in chat.requests[0]["tools"])
    ticket = chat.read()
    assert (ticket["customer"], ticket["context"]["thread_url"]) == ("c-1", link)
    assert chat.sent == {ticket["handoff"]["id"]: NOTICE}


@pytest.mark.parametrize(
    ("turns", "desk"),
    [
        ([BAD] * 3, "mcp-refunds"),
        ([BAD, "A colleague has it."], "mcp-refunds"),
        ([("transfer_to_nobody", {})] * 3, None),
        ([("transfer_to_mcp_robot", BAD[1])] * 3, None),
        ([" "], None),
    ],
)
async def test_a_give_up_goes_to_the_desk_that_was_wanted(chat, turns, desk):
    assert await chat.play(*turns) == "gave_up"
    [default] = [it["id"] for it in chat.admin.get("/v1/desks").json()["data"] if it.get("default")]
    assert (chat.read()["owner"]["desk"], len(chat.sent)) == (desk or default, 1)


async def test_a_crash_after_a_refusal_gives_up(chat):
    with pytest.raises(ZeroDivisionError):
        await chat.play(BAD, ZeroDivisionError())
    assert chat.read()["owner"]["desk"] == "mcp-refunds"


async def test_a_customer_who_writes_again_reaches_the_person(chat):
    await chat.play(GOOD)
    assert await chat.play() == "silent"
    chat.post("resolve", summary="Refunded in full.")
    assert await chat.play() == "silent"
    assert chat.read()["reopened"]
    assert chat.count("customer.wrote") == 3


async def test_a_run_that_outlived_a_takeover_sends_nothing(chat):
    turns = [lambda: chat.post("claim"), lambda: chat.post("hand-back", note="Refund approved."), "Hello."]
    assert await chat.play(*turns) == "silent"
    assert chat.sent == {}


async def test_the_relay_needs_a_route(chat):
    with pytest.raises(HandoffdError, match="no_reply_route"):
        await chat.play("Hello.", send=None)
    with pytest.raises(HandoffdError, match=NOTICE):
        await chat.play(GOOD, send=None)


async def test_a_lost_answer_is_retried_with_its_key(chat):
    lost = set()

    class Lossy(Mcp):
        async def call_tool(self, url, headers, name, *rest):
            result = await super().call_tool(url, headers, name, *rest)
            if name not in lost:
                lost.add(name)
                raise ConnectionError
            return result

    assert await chat.play("Hello.", mcp=Lossy()) == "replied"
    assert (chat.count("customer.wrote"), chat.count("message.recorded")) == (1, 1)


async def test_an_outage_sends_nothing(chat):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(HandoffdError, match="did not take"):
            await chat.play("Hello.", url=f"http://127.0.0.1:{unanswered.getsockname()[1]}")
    assert (chat.sent, chat.requests) == ({}, [])
