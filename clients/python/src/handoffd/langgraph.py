"""The adapter for LangGraph agents made with `create_agent`, and for graphs that contain them."""

import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest, hook_config
from langchain.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tracers.context import register_configure_hook
from langgraph.config import get_config
from langgraph.pregel import Pregel
from langgraph.types import Command, GraphOutput

from . import AsyncRun, HandoffdError, Outcome, Run, RunPausedError
from ._langchain_outputs import OutputRecorder
from ._langgraph_reply import extract_reply, translate_errors
from ._reply import MissingToTextError, ToText, give_up_if_unusable
from ._run import ENDED
from ._types import Json

__all__ = ["HandoffMiddleware", "run_agent", "run_agent_sync"]

_Graph = Pregel[Any, Any, Any, Any]
_ToolResult = ToolMessage | Command[Any]


# The run stays out of checkpoints, so a replayed thread cannot write under a newer epoch by itself.
_invocation: ContextVar["_Invocation"] = ContextVar("handoffd_run")
# LangChain adds this variable's handler to every call in the context, whatever callbacks the call's config has.
_recorder: ContextVar[OutputRecorder | None] = ContextVar("handoffd_recorder", default=None)
register_configure_hook(_recorder, inheritable=True)
# A run keeps its recorder across pauses, because the model may write the reply before an interrupt.
_recorders: WeakKeyDictionary[Run | AsyncRun, OutputRecorder] = WeakKeyDictionary()


async def run_agent(
    run: AsyncRun, agent: _Graph, input: Any = None, *, to_text: ToText | None = None, **options: Any
) -> Outcome:
    """Stands in for `agent.ainvoke`. `input` defaults to the customer's message; `to_text` reads structured output."""
    if run.over:
        return await run.finish()
    result = None
    async with run:
        invocation = _Invocation(run, await run.tools("openai-chat"), input, to_text)
        with invocation.activate():
            result = await agent.ainvoke(invocation.input, **options)
    return await run.finish(invocation.get_reply(result))


def run_agent_sync(
    run: Run, agent: _Graph, input: Any = None, *, to_text: ToText | None = None, **options: Any
) -> Outcome:
    """Stands in for `agent.invoke`."""
    if run.over:
        return run.finish()
    result = None
    with run:
        invocation = _Invocation(run, run.tools("openai-chat"), input, to_text)
        with invocation.activate():
            result = agent.invoke(invocation.input, **options)
    return run.finish(invocation.get_reply(result))


class _Invocation:
    """One call of a graph, as the adapter and the middleware share it."""

    def __init__(self, run: Run | AsyncRun, tools: list[Json], input: Any, to_text: ToText | None) -> None:
        self.run = run
        self.tools = tools
        self.names = {tool["function"]["name"] for tool in tools}
        self.input: Any = {"messages": [HumanMessage(run.message)]} if input is None else input
        self.to_text = to_text
        self.is_resumed = isinstance(input, Command) and input.resume is not None
        self.recorder = _recorders.setdefault(run, OutputRecorder(self.is_resumed))
        self.has_middleware = False
        self.is_to_text_missing = False

    @contextmanager
    def activate(self) -> Iterator[None]:
        invocation_token, recorder_token = _invocation.set(self), _recorder.set(self.recorder)
        self.recorder.has_agent_model_node = False
        try:
            with give_up_if_unusable(self.run), translate_errors(self.recorder):
                yield
        finally:
            _recorder.reset(recorder_token)
            _invocation.reset(invocation_token)
        if self.is_to_text_missing:  # Retry middleware may have caught the first error.
            raise MissingToTextError
        if self.recorder.has_agent_model_node and not self.has_middleware and not self.is_resumed:
            raise HandoffdError("Create the agent with middleware=[HandoffMiddleware()], or it cannot hand off.")

    def prepare_request(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        # A subgraph's structured output may be an intermediate result, which needs no `to_text`.
        is_subgraph = "|" in get_config().get("metadata", {}).get("langgraph_checkpoint_ns", "")
        if request.response_format is not None and self.to_text is None and not is_subgraph:
            self.is_to_text_missing = True
            raise MissingToTextError
        return request.override(tools=[*request.tools, *self.tools])

    def record_response(self, response: ModelResponse[Any]) -> ModelResponse[Any]:
        if response.structured_response is not None:
            for message in response.result:
                if isinstance(message, AIMessage) and (source := self.recorder.find_source(message)):
                    source.structured_response = response.structured_response
        return response

    def get_reply(self, result: Any) -> str | None:
        if result is None or self.run.over:
            return None
        if isinstance(result, GraphOutput):
            state, is_paused = result.value, bool(result.interrupts)
        else:
            state, is_paused = result, isinstance(result, dict) and bool(result.get("__interrupt__"))
        if is_paused:
            raise RunPausedError(result)
        if self.run._may_reply:
            with give_up_if_unusable(self.run):
                return extract_reply(state, self.recorder, self.to_text)
        return None


class HandoffMiddleware(AgentMiddleware[Any, Any]):
    """Offers and runs the transfer tools, and ends the graph when the run is over."""

    @hook_config(can_jump_to=["end"])
    def before_model(self, state: Any, runtime: Any) -> Json | None:
        return {"jump_to": "end"} if _get_invocation().run.over else None

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        invocation = _get_invocation()
        return invocation.record_response(handler(invocation.prepare_request(request)))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        invocation = _get_invocation()
        return invocation.record_response(await handler(invocation.prepare_request(request)))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolResult]
    ) -> _ToolResult:
        invocation, call = _get_invocation(), request.tool_call
        if isinstance(invocation.run, Run) and call["name"] in invocation.names:
            return _result(request, invocation.run.transfer(call["name"], call["args"]))
        return _result(request, ENDED) if invocation.run.over else handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolResult]]
    ) -> _ToolResult:
        invocation, call = _get_invocation(), request.tool_call
        if isinstance(invocation.run, AsyncRun) and call["name"] in invocation.names:
            return _result(request, await invocation.run.transfer(call["name"], call["args"]))
        return _result(request, ENDED) if invocation.run.over else await handler(request)


def _get_invocation() -> _Invocation:
    if not (invocation := _invocation.get(None)):
        raise HandoffdError("Call an agent that has HandoffMiddleware through handoffd.langgraph.run_agent.")
    invocation.has_middleware = True
    return invocation


def _result(request: ToolCallRequest, answer: Json) -> ToolMessage:
    call, status = request.tool_call, "error" if "code" in answer else "success"
    return ToolMessage(json.dumps(answer), tool_call_id=call["id"], name=call["name"], status=status)
