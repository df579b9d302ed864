"""One run of an agent over MCP, from the customer's message to one outcome."""

import argparse
import asyncio
import json
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol
from urllib.parse import quote
from uuid import NAMESPACE_URL, uuid4, uuid5

import httpx2
from anthropic import AsyncAnthropic
from anthropic.types import MessageParam, ToolParam, ToolResultBlockParam
from mcp.types import CallToolResult, TextContent

Json = dict[str, Any]
Outcome = Literal["replied", "handed_off", "gave_up", "silent"]

INSTRUCTIONS = "You answer support requests. Transfer when you lack a grant or an id. Repair a refused transfer."
MAX_TURNS, MAX_REFUSALS, TRIES = 10, 3, 3


class Mcp(Protocol):
    """Each call connects anew, since a failed request can end a client's session."""

    async def list_tools(self, url: str, headers: Json) -> list[ToolParam]: ...
    async def call_tool(self, url: str, headers: Json, name: str, arguments: Json, meta: Json) -> CallToolResult: ...


class HandoffdError(Exception):
    """handoffd is down, or refused something that the model cannot repair."""


async def retried(request: Callable[[], Awaitable[Json]]) -> Json:
    for attempt in range(TRIES):
        await asyncio.sleep(attempt / 2)
        try:
            answer = await request()
        except Exception as error:  # The clients raise many kinds, some of them in groups.
            cause = error
        else:
            if not answer.get("retryable"):
                return answer
            cause = HandoffdError(answer["detail"])
    raise HandoffdError(f"handoffd did not take the request: {cause!r}") from cause


def accepted(answer: Json) -> bool:
    """False if the ticket is someone else's. Any other refusal raises."""
    if answer.get("code") in ("human_took_over", "not_owner", "stale_epoch"):
        return False
    if "code" in answer:
        raise HandoffdError(f"{answer['code']}: {answer['detail']}")
    return True


@dataclass
class Run:
    mcp: Mcp
    ticket_id: str
    customer: str | None = None
    thread_url: str | None = None
    consent: bool = False
    # Takes a text and an id by which to drop a repeat. Without it, handoffd relays the text.
    send: Callable[[str, str], Awaitable[None]] | None = None
    url: str = field(default_factory=lambda: os.environ.get("HANDOFFD_URL", "http://127.0.0.1:8080"))
    key: str = field(default_factory=lambda: os.environ["HANDOFFD_AGENT_KEY"], repr=False)

    async def answer(self, model: str, message: str, message_id: str | None = None) -> Outcome:
        self.headers = {"Authorization": f"Bearer {self.key}"}
        # Given on the connection, these are left out of the tools that the model sees.
        self.endpoint = f"{self.url}/mcp?ticket_id={quote(self.ticket_id, safe='')}&consent={json.dumps(self.consent)}"
        self.fields: Json = {"send": self.send is None}
        self.refusals: list[tuple[str, str]] = []
        self.run_id = uuid5(NAMESPACE_URL, json.dumps([self.ticket_id, message_id])) if message_id else uuid4()

        inbound = {"body": message, "thread_url": self.thread_url}
        gate = await self.call("customer_wrote", inbound, str(self.run_id))
        if not accepted(gate) or gate["agent_must_stop"]:
            return "silent"
        self.fields["epoch"] = gate["epoch"]
        try:
            outcome, text = await self.converse(model, message)
        except Exception:
            if self.refusals:
                with suppress(HandoffdError):  # Then the server's rescue takes over.
                    await self.give_up()
            raise
        if outcome:
            return outcome
        return await (self.give_up() if self.refusals or not text.strip() else self.reply(text))

    async def converse(self, model: str, message: str) -> tuple[Outcome | None, str]:
        async def list_tools() -> Json:
            return {"tools": await self.mcp.list_tools(self.endpoint, self.headers)}

        # The other tools are the run's to call.
        tools = [tool for tool in (await retried(list_tools))["tools"] if tool["name"].startswith("transfer_to_")]
        messages: list[MessageParam] = [{"role": "user", "content": message}]
        async with AsyncAnthropic(open_telemetry=False) as claude:
            for _ in range(MAX_TURNS):
                turn = await claude.messages.create(
                    model=model, max_tokens=4096, system=INSTRUCTIONS, tools=tools, messages=messages
                )
                if turn.stop_reason == "end_turn":
                    return None, "".join(block.text for block in turn.content if block.type == "text")
                if turn.stop_reason != "tool_use":
                    break  # A turn that was cut off holds half a reply or half a packet.
                results: list[ToolResultBlockParam] = []
                for call in (block for block in turn.content if block.type == "tool_use"):
                    if any(tool["name"] == call.name for tool in tools):
                        answer = await self.transfer(call.name, call.input)
                        if answer.get("status") not in (404, 422):
                            self.refusals.clear()
                            return await self.notify(answer, "handed_off"), ""
                    else:  # Dispatch your own tools here.
                        answer = {"detail": f"There is no tool {call.name}."}
                    self.refusals.append((call.name, answer["detail"]))
                    if len(self.refusals) == MAX_REFUSALS:
                        return None, ""
                    content = json.dumps(answer)
                    results.append(
                        {"type": "tool_result", "tool_use_id": call.id, "content": content, "is_error": True}
                    )
                messages += [{"role": "assistant", "content": turn.content}, {"role": "user", "content": results}]
        return None, ""

    async def transfer(self, tool: str, arguments: Json) -> Json:
        if isinstance(context := arguments.get("context"), dict):
            arguments = arguments | {"context": context | {"thread_url": self.thread_url}}
        return await self.call(tool, arguments, str(uuid4()))

    async def reply(self, text: str) -> Outcome:
        reply_id = str(uuid5(self.run_id, f"{self.fields['epoch']} {text}"))
        if not accepted(await self.call("record_reply", {"body": text}, reply_id)):
            return "silent"
        if self.send:
            await self.send(text, reply_id)
        return "replied"

    async def give_up(self) -> Outcome:
        """Giving up is not the model's choice, so it has no tool and goes over REST."""
        tool, why = self.refusals[-1] if self.refusals else (None, "It gave no usable reply.")
        body = self.fields | {"detail": f"The model did not finish. {why}"[:1000], "consent": self.consent}
        answer = await self.post(f"tickets/{quote(self.ticket_id, safe='')}/give-up", body | {"tool": tool})
        return await self.notify(answer, "gave_up")

    async def notify(self, answer: Json, outcome: Outcome) -> Outcome:
        if not accepted(answer):
            return "silent"
        if notice := answer.get("customer_notice"):
            if not self.send:
                raise HandoffdError(f"The ticket was handed off, but there is no reply route for its notice: {notice}")
            await self.send(notice, answer["handoff"]["id"])
        return outcome

    async def call(self, tool: str, arguments: Json, key: str) -> Json:
        meta = self.fields | {"customer": self.customer, "idempotency_key": key}

        async def request() -> Json:
            result = await self.mcp.call_tool(self.endpoint, self.headers, tool, arguments, meta)
            # A refusal does not raise. It is a result, with the whole problem in its first block.
            block = result.content[0]
            assert isinstance(block, TextContent)
            return dict(json.loads(block.text))

        return await retried(request)

    async def post(self, path: str, body: Json) -> Json:
        headers = self.headers | {"Idempotency-Key": str(uuid4())}

        async def request() -> Json:
            async with httpx2.AsyncClient(timeout=10) as http:
                return dict((await http.post(f"{self.url}/v1/{path}", json=body, headers=headers)).json())

        return await retried(request)


def main(mcp: Mcp) -> None:
    """Answers one message, with the terminal as the customer."""
    parser = argparse.ArgumentParser()
    for name in ("model", "ticket_id", "message"):
        parser.add_argument(name)
    given = parser.parse_args()

    async def send(text: str, _id: str) -> None:
        print(f"To the customer: {text}")

    print(asyncio.run(Run(mcp, given.ticket_id, send=send).answer(given.model, given.message)))
