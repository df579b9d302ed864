"""The adapter for Anthropic's SDK: a tool loop on the Messages API."""

import inspect
import json
from collections.abc import Callable
from typing import Any

from anthropic import Anthropic, AsyncAnthropic
from anthropic.types import Message, ToolUseBlock

from . import AsyncRun, Outcome, Run
from ._reply import (
    TURN_LIMIT_REACHED,
    MissingToTextError,
    ToText,
    UnusableReplyError,
    get_finish_problem,
    give_up_if_unusable,
    is_json_requested,
    render_json,
)
from ._run import ENDED
from ._types import Json

__all__ = ["run_agent", "run_agent_sync"]

_CallTool = Callable[[str, Json], object]


async def run_agent(
    run: AsyncRun,
    client: AsyncAnthropic,
    *,
    call_tool: _CallTool | None = None,
    max_turns: int = 10,
    to_text: ToText | None = None,
    **params: Any,
) -> Outcome:
    """Loops on `client.messages.create(**params)`. `call_tool(name, input)` runs your own `tools`.

    `to_text` receives the parsed JSON if `params` request structured output.
    """
    if run.over:
        return await run.finish()
    async with run:
        loop = _Loop(run, await run.tools("anthropic"), max_turns, to_text, params)
        while loop.goes_on():
            for call in loop.take(await client.messages.create(**loop.params)):
                if call.name in loop.transfers:
                    loop.answer_transfer(call, await run.transfer(call.name, call.input))
                elif call_tool and loop.may_run(call):
                    result = call_tool(call.name, call.input)
                    loop.answer(call, await result if inspect.isawaitable(result) else result)
                else:
                    loop.decline(call)
    return await run.finish(loop.get_reply())


def run_agent_sync(
    run: Run,
    client: Anthropic,
    *,
    call_tool: _CallTool | None = None,
    max_turns: int = 10,
    to_text: ToText | None = None,
    **params: Any,
) -> Outcome:
    """`run_agent` for the sync clients."""
    if run.over:
        return run.finish()
    with run:
        loop = _Loop(run, run.tools("anthropic"), max_turns, to_text, params)
        while loop.goes_on():
            for call in loop.take(client.messages.create(**loop.params)):
                if call.name in loop.transfers:
                    loop.answer_transfer(call, run.transfer(call.name, call.input))
                elif call_tool and loop.may_run(call):
                    loop.answer(call, call_tool(call.name, call.input))
                else:
                    loop.decline(call)
    return run.finish(loop.get_reply())


class _Loop:
    def __init__(
        self, run: Run | AsyncRun, transfers: list[Json], turns: int, to_text: ToText | None, params: Json
    ) -> None:
        if to_text is None and is_json_requested(params):
            raise MissingToTextError
        own = list(params.get("tools", ()))
        self.run = run
        self.turns = turns
        self.to_text = to_text
        self.final_turn: Message | None = None
        self.transfers = {tool["name"] for tool in transfers}
        self.own = {tool.get("name") for tool in own}
        self.messages: list[Any] = list(params.get("messages") or [{"role": "user", "content": run.message}])
        self.params: Json = params | {"tools": [*own, *transfers], "messages": self.messages}

    def goes_on(self) -> bool:
        return self.turns > 0 and not self.run.over

    def take(self, turn: Message) -> list[ToolUseBlock]:
        self.turns -= 1
        self.messages.append({"role": "assistant", "content": turn.content})
        if turn.stop_reason == "tool_use":
            # Text beside a call is not sent: it announces a transfer that may yet be refused.
            self.messages.append({"role": "user", "content": []})
            return [block for block in turn.content if block.type == "tool_use"]
        if turn.stop_reason != "pause_turn":
            self.final_turn, self.turns = turn, 0
        return []

    def get_reply(self) -> str | None:
        if self.run._may_reply:
            with give_up_if_unusable(self.run):
                if self.final_turn is None:
                    raise UnusableReplyError(TURN_LIMIT_REACHED)
                # The Messages API reports a `stop_reason` for every response that has ended.
                if problem := get_finish_problem(self.final_turn.stop_reason or "null"):
                    raise UnusableReplyError(problem)
                text = "".join(block.text for block in self.final_turn.content if block.type == "text")
                return render_json(text, self.to_text) if is_json_requested(self.params) else text
        return None

    def may_run(self, call: ToolUseBlock) -> bool:
        return call.name in self.own and not self.run.over

    def answer(self, call: ToolUseBlock, result: object, is_error: bool = False) -> None:
        content = result if isinstance(result, str) else json.dumps(result)
        block = {"type": "tool_result", "tool_use_id": call.id, "content": content, "is_error": is_error}
        self.messages[-1]["content"].append(block)

    def answer_transfer(self, call: ToolUseBlock, answer: Json) -> None:
        self.answer(call, answer, is_error="code" in answer)

    def decline(self, call: ToolUseBlock) -> None:
        self.answer(call, ENDED if self.run.over else f"There is no tool {call.name}.", is_error=True)
