"""Captures the Chat Completions finish reason, which the OpenAI Agents SDK discards when a response has text.

No hook, span or result exposes it, and a model may be resolved by name, reached through a handoff or wrapped in
another model. So the request method is wrapped on the class. Outside `record_finish_reasons`, the wrapper does nothing.
"""

import functools
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from agents import Model, OpenAIResponsesModel, RunHooks
from agents.lifecycle import RunHooksBase

# The first is in OpenAIChatCompletionsModel and LitellmModel, the second in AnyLLMModel.
REQUEST_METHODS = ("_fetch_response", "_fetch_chat_response")

_RequestMethod = Callable[..., Awaitable[Any]]
_finish_reasons: ContextVar[dict[str, object]] = ContextVar("handoffd_finish_reasons")
_wrappers: set[_RequestMethod] = set()
_wrappers_lock = threading.Lock()


@contextmanager
def record_finish_reasons(finish_reasons: dict[str, object]) -> Iterator[None]:
    """Fills `finish_reasons`, keyed by each response's text, for a run that has `RecordingHooks`."""
    token = _finish_reasons.set(finish_reasons)
    try:
        yield
    finally:
        _finish_reasons.reset(token)


class RecordingHooks(RunHooks[Any]):
    """Wraps the model classes before each call, because providers import them lazily. Forwards to `user_hooks`."""

    def __init__(self, user_hooks: RunHooks[Any] | None) -> None:
        if not isinstance(user_hooks, RunHooksBase | None):
            raise TypeError(f"`hooks` must be RunHooks, not {type(user_hooks).__name__}.")
        self._user_hooks = user_hooks
        for name in dir(user_hooks):
            if name.startswith("on_") and name != "on_llm_start":
                setattr(self, name, getattr(user_hooks, name))

    async def on_llm_start(self, *arguments: Any, **keywords: Any) -> None:
        with _wrappers_lock:
            _wrap_subclasses(Model)  # type: ignore[type-abstract]
        if self._user_hooks is not None:
            await self._user_hooks.on_llm_start(*arguments, **keywords)


def _wrap_subclasses(base: type[Model]) -> None:
    for model_class in base.__subclasses__():
        if issubclass(model_class, OpenAIResponsesModel):  # It raises on an incomplete response.
            continue
        for name in REQUEST_METHODS:
            method: Any = vars(model_class).get(name)
            if inspect.iscoroutinefunction(method) and method not in _wrappers:
                setattr(model_class, name, _wrap_request_method(method))
        _wrap_subclasses(model_class)


def _wrap_request_method(method: _RequestMethod) -> _RequestMethod:
    @functools.wraps(method)
    async def wrapper(*arguments: Any, **keywords: Any) -> Any:
        response = await method(*arguments, **keywords)
        if (finish_reasons := _finish_reasons.get(None)) is not None and getattr(response, "choices", None):
            choice = response.choices[0]
            if isinstance(text := getattr(choice.message, "content", None), str):
                finish_reasons[text] = getattr(choice, "finish_reason", None)
        return response

    _wrappers.add(wrapper)
    return wrapper
