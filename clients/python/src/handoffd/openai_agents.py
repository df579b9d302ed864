"""The adapter for the OpenAI Agents SDK."""

import asyncio
import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    FunctionToolResult,
    RunContextWrapper,
    Runner,
    RunResult,
    ToolsToFinalOutputResult,
)

from . import AsyncRun, Outcome, Run, RunPausedError
from ._chat_completions import RecordingHooks, record_finish_reasons
from ._openai_reply import discard_result, extract_reply, has_output_schema, is_json_mode, translate_errors
from ._reply import MissingToTextError, ToText, give_up_if_unusable
from ._types import Json

__all__ = ["run_agent", "run_agent_sync"]


async def run_agent(
    run: AsyncRun, agent: Agent[Any], input: Any = None, *, to_text: ToText | None = None, **options: Any
) -> Outcome:
    """Stands in for `Runner.run`. `input` defaults to the customer's message; `to_text` reads a structured output."""
    if run.over:
        return await run.finish()
    invocation, result = _Invocation(run, agent, to_text, options), None
    async with run:
        equipped = _equip(run, agent, await run.tools("openai"))
        with invocation.activate():
            result = await Runner.run(equipped, run.message if input is None else input, **invocation.options)
    return await run.finish(invocation.get_reply(result))


def run_agent_sync(
    run: Run, agent: Agent[Any], input: Any = None, *, to_text: ToText | None = None, **options: Any
) -> Outcome:
    """Stands in for `Runner.run_sync`."""
    if run.over:
        return run.finish()
    invocation, result = _Invocation(run, agent, to_text, options), None
    with run:
        equipped = _equip(run, agent, run.tools("openai"))
        with invocation.activate():
            result = Runner.run_sync(equipped, run.message if input is None else input, **invocation.options)
    return run.finish(invocation.get_reply(result))


class _Invocation:
    """One call of the SDK's runner."""

    def __init__(self, run: Run | AsyncRun, agent: Agent[Any], to_text: ToText | None, options: Json) -> None:
        if to_text is None and (has_output_schema(agent) or is_json_mode(agent, options.get("run_config"))):
            raise MissingToTextError
        self.run = run
        self.to_text = to_text
        self.finish_reasons: dict[str, object] = {}
        self.options: Json = options | {"hooks": RecordingHooks(options.get("hooks"))}
        if handlers := options.get("error_handlers"):
            self.options["error_handlers"] = {
                kind: discard_result(handler) for kind, handler in handlers.items() if handler
            }

    @contextmanager
    def activate(self) -> Iterator[None]:
        with give_up_if_unusable(self.run), translate_errors(), record_finish_reasons(self.finish_reasons):
            yield

    def get_reply(self, result: RunResult | None) -> str | None:
        if result is None or self.run.over:
            return None
        if result.interruptions:
            raise RunPausedError(result)
        if self.run._may_reply:
            with give_up_if_unusable(self.run):
                return extract_reply(result, self.finish_reasons, self.options.get("run_config"), self.to_text)
        return None


def _equip(run: Run | AsyncRun, agent: Agent[Any], specs: list[Json]) -> Agent[Any]:
    names = {spec["name"] for spec in specs}

    def tool(spec: Json) -> FunctionTool:
        async def invoke(_: object, arguments: str) -> str:
            if isinstance(run, AsyncRun):
                return json.dumps(await run.transfer(spec["name"], arguments))
            return json.dumps(await asyncio.to_thread(run.transfer, spec["name"], arguments))

        return FunctionTool(spec["name"], spec["description"], spec["parameters"], invoke)

    # `stop_at_tool_names` would also stop on a refused packet, with nothing handed off.
    async def stop(context: RunContextWrapper[Any], results: list[FunctionToolResult]) -> ToolsToFinalOutputResult:
        if run.over:
            return ToolsToFinalOutputResult(True, "")
        behaviour, own = agent.tool_use_behavior, [result for result in results if result.tool.name not in names]
        if callable(behaviour) and own:
            verdict = behaviour(context, own)
            return await verdict if inspect.isawaitable(verdict) else verdict
        stop_at = behaviour["stop_at_tool_names"] if isinstance(behaviour, dict) else []
        for result in own:
            if behaviour == "stop_on_first_tool" or result.tool.name in stop_at:
                return ToolsToFinalOutputResult(True, result.output)
        return ToolsToFinalOutputResult(False)

    return agent.clone(tools=[*agent.tools, *map(tool, specs)], tool_use_behavior=stop)
