"""Extracts the customer's reply from how an OpenAI Agents run ended: its result or its exception."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from agents import (
    Agent,
    AgentOutputSchemaBase,
    AgentsException,
    InputGuardrailTripwireTriggered,
    ItemHelpers,
    MaxTurnsExceeded,
    ModelBehaviorError,
    ModelRefusalError,
    OutputGuardrailTripwireTriggered,
    RunResult,
    ToolInputGuardrailTripwireTriggered,
    ToolOutputGuardrailTripwireTriggered,
)

from ._reply import (
    GUARDRAIL_TRIPPED,
    NOT_FROM_MODEL,
    REFUSED,
    TURN_LIMIT_REACHED,
    ToText,
    UnusableReplyError,
    get_finish_problem,
    has_string,
    is_json_requested,
    parse_json,
    render_json,
    render_output,
)
from ._types import HandoffdError

TRIPWIRES = (
    InputGuardrailTripwireTriggered,
    OutputGuardrailTripwireTriggered,
    ToolInputGuardrailTripwireTriggered,
    ToolOutputGuardrailTripwireTriggered,
)


@contextmanager
def translate_errors() -> Iterator[None]:
    """Raises `UnusableReplyError` in place of the exceptions that end in a give-up."""
    try:
        yield
    except MaxTurnsExceeded as error:
        raise UnusableReplyError(TURN_LIMIT_REACHED) from error
    except ModelBehaviorError as error:
        raise UnusableReplyError("The model's response was incomplete or malformed.") from error
    except ModelRefusalError as error:
        raise UnusableReplyError(REFUSED) from error
    except TRIPWIRES as error:
        raise UnusableReplyError(GUARDRAIL_TRIPPED) from error
    except AgentsException as error:
        if isinstance(error.__cause__, HandoffdError):  # The SDK wraps what a tool raises.
            raise error.__cause__ from None
        raise


def discard_result(error_handler: Callable[[Any], object]) -> Callable[[Any], object]:
    """Runs `error_handler` for its side effects only, because no model wrote its fallback output."""

    async def call_handler(handler_input: object) -> None:
        if inspect.isawaitable(result := error_handler(handler_input)):
            await result

    return call_handler


def has_output_schema(agent: Agent[Any]) -> bool:
    if isinstance(agent.output_type, AgentOutputSchemaBase):
        return not agent.output_type.is_plain_text()
    return agent.output_type not in (None, str)


def is_json_mode(agent: Agent[Any], run_config: object) -> bool:
    """Whether the model settings request JSON through raw API parameters, which the SDK does not parse."""
    config = run_config if isinstance(run_config, Mapping) else getattr(run_config, "__dict__", {})
    return any(
        is_json_requested(settings if isinstance(settings, Mapping) else vars(settings))
        for settings in (agent.model_settings, config.get("model_settings") or {})
    )


def extract_reply(
    result: RunResult, finish_reasons: Mapping[str, object], run_config: object, to_text: ToText | None
) -> str | None:
    """The reply in `result`, or None if it has none. Raises `UnusableReplyError` if the reply must not be sent."""
    output, items = result.final_output, result.raw_responses[-1].output if result.raw_responses else []
    if arguments := [parse_json(item.arguments) for item in items if item.type == "function_call"]:
        # `tool_use_behavior` made a tool's result final. A model wrote it only if the tool returned an argument.
        text = render_output(output, to_text) if to_text or not isinstance(output, str) else output
        if text and not has_string(arguments, text):
            raise UnusableReplyError(NOT_FROM_MODEL)
        return text
    if not (messages := [item for item in items if item.type == "message"]):
        return None
    text = ItemHelpers.extract_text(messages[-1]) or ""
    if problem := get_finish_problem(messages[-1].status) or get_finish_problem(finish_reasons.get(text)):
        raise UnusableReplyError(problem)
    if has_output_schema(result.last_agent):
        return render_output(output, to_text)
    if output != text:
        raise UnusableReplyError(NOT_FROM_MODEL)
    if is_json_mode(result.last_agent, run_config):
        return render_json(text, to_text)
    return render_output(text, to_text) if to_text else text
