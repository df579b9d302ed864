"""What every adapter must do. A subclass's `adapter` fixture gives both functions, and their arguments for a script."""

import asyncio
import inspect
import re
from pathlib import Path

import pytest

from handoffd import AsyncHandoffd, UnavailableError
from stand_ins import BAD, Call, Script, crash

ROOT = Path(__file__).parents[3]


def play_readme(page, adapter, ticket, existing):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    [lines] = [block for block in blocks if f"handoffd.{adapter} " in block]
    assert len(lines.splitlines()) <= 10
    if "send=" not in lines:
        ticket.add_route()
    names = existing(Script(Call(arguments=BAD), Call())) | {"send_to_customer": ticket.deliver}
    exec(lines, names)
    outcome = names["on_message"](ticket.id, "Refund my order.", "m-1")
    assert (asyncio.run(outcome) if inspect.iscoroutine(outcome) else outcome).kind == "handed_off"
    ticket.expect_sent(ticket.notice)


class Behaviours:
    @pytest.fixture(params=["sync-send", "sync-relay", "async-send", "async-relay"])
    def play(self, request, adapter, ticket, monkeypatch):
        monkeypatch.setattr("handoffd._steps.PAUSES", (0, 0))
        run_agent, run_agent_sync, arguments = adapter
        is_async = request.param.startswith("async")
        if request.param.endswith("relay"):
            ticket.add_route()

        async def send(outgoing):
            ticket.deliver(outgoing)

        async def play_async(given, named):
            async with AsyncHandoffd(send=None if ticket.route else send) as handoffd:
                return await run_agent(await handoffd.start(ticket.id, "Refund my order."), *given, **named)

        def play(*turns):
            self.script = Script(*turns)
            given, named = arguments(self.script, is_async)
            outcome = (
                asyncio.run(play_async(given, named)) if is_async else run_agent_sync(ticket.start(), *given, **named)
            )
            self.unplayed = self.script.turns
            return outcome

        return play

    def test_a_reply_after_its_own_tool(self, play, ticket):
        assert play(Call("look_up_order", {}), "It ships today.").kind == "replied"
        assert "9f3c has shipped" in self.script.seen[1]
        ticket.expect_sent("It ships today.")

    def test_a_repair_after_a_refusal(self, play, ticket):
        outcome = play(["Transferring you.", Call(arguments=BAD)], [Call(), Call("look_up_order", {})], "Unsaid.")
        assert (outcome.kind, outcome.desk, self.unplayed) == ("handed_off", "refund-exceptions", ["Unsaid."])
        assert "vague_action" in self.script.seen[1]
        ticket.expect_sent(ticket.notice)

    @pytest.mark.parametrize(
        ("turns", "desk"),
        [
            ([Call(arguments=BAD)] * 3, "refund-exceptions"),
            ([Call(arguments=BAD), "I have passed you to a colleague."], "refund-exceptions"),
            ([" "], "support"),
            ([Call("look_up_order", {})] * 30, "support"),
        ],
        ids=["never repairs", "only claims a transfer", "says nothing", "loops"],
    )
    def test_a_model_that_fails(self, play, ticket, turns, desk):
        assert play(*turns).kind == "gave_up"
        assert ticket.read()["owner"]["desk"] == desk
        ticket.expect_sent(ticket.notice)

    def test_a_crash_after_a_refusal(self, play, ticket):
        with pytest.raises(Exception, match="CrashError"):
            play(Call(arguments=BAD), crash)
        assert ticket.read()["owner"]["desk"] == "refund-exceptions"
        ticket.expect_sent(ticket.notice)

    def test_a_customer_who_writes_while_queued_and_returns_after_a_resolve(self, play, ticket):
        play(Call())
        ticket.expect_sent(ticket.notice)
        assert play().kind == "silent"
        assert len(ticket.events("customer.wrote")) == 2
        ticket.do("resolve", summary="Refunded.")
        assert play().kind == "silent"
        assert ticket.read()["status"] == "queued"
        ticket.expect_sent(ticket.notice)

    @pytest.mark.parametrize("turn", ["It ships today.", Call()], ids=["reply", "handoff"])
    def test_an_outage(self, play, ticket, turn):
        with pytest.raises(UnavailableError):
            play(ticket.relay.close, turn)
        assert ticket.sent == ticket.replies() == []
