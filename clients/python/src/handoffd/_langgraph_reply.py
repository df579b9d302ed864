"""Extracts the customer's reply from how a graph ended: its final state or its exception."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from langchain.agents.middleware import PIIDetectionError
from langchain.agents.structured_output import StructuredOutputError
from langchain_core.exceptions import IncompleteStreamError, ModelRefusalError, OutputParserException
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.errors import GraphRecursionError
from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from ._langchain_outputs import ModelOutput, OutputRecorder
from ._reply import (
    GUARDRAIL_TRIPPED,
    NOT_FROM_MODEL,
    REFUSED,
    TRUNCATED,
    TURN_LIMIT_REACHED,
    ToText,
    UnusableReplyError,
    parse_json,
    render_json,
    render_output,
)

# These classes belong to optional packages, so they are identified by name.
PROVIDER_ERROR_DETAILS = {
    "ContentFilterFinishReasonError": TRUNCATED,
    "LengthFinishReasonError": TRUNCATED,
    "OpenAIModerationError": GUARDRAIL_TRIPPED,
}


@contextmanager
def translate_errors(recorder: OutputRecorder) -> Iterator[None]:
    """Raises `UnusableReplyError` in place of the exceptions that end in a give-up."""
    try:
        yield
    except GraphRecursionError as error:
        raise UnusableReplyError(TURN_LIMIT_REACHED) from error
    except ModelRefusalError as error:
        raise UnusableReplyError(REFUSED) from error
    except IncompleteStreamError as error:
        raise UnusableReplyError(TRUNCATED) from error
    except PIIDetectionError as error:
        raise UnusableReplyError(GUARDRAIL_TRIPPED) from error
    except (StructuredOutputError, OutputParserException, ValidationError) as error:
        if recorder.outputs and (problem := recorder.outputs[-1].problem):
            raise UnusableReplyError(problem) from error
        raise
    except Exception as error:
        if detail := PROVIDER_ERROR_DETAILS.get(type(error).__name__):
            raise UnusableReplyError(detail) from error
        raise


def extract_reply(state: object, recorder: OutputRecorder, to_text: ToText | None) -> str | None:
    """The reply in `state`, or None if it has none. Raises `UnusableReplyError` if the reply must not be sent."""
    messages, structured_response = _get_field(state, "messages"), _get_field(state, "structured_response")
    if messages is None and structured_response is None:
        raise TypeError("The graph's output has neither `messages` nor `structured_response`.")
    last = messages[-1] if messages else None
    if isinstance(last, AIMessage):
        return _extract_from_message(last, structured_response, recorder, to_text)
    outputs = recorder.outputs[::-1]
    if isinstance(last, ToolMessage):  # ToolStrategy ends with the result of its schema's tool.
        caller = next((message for message in reversed(messages) if isinstance(message, AIMessage)), None)
        source = recorder.find_source(caller) if caller else None
        if source and source.structured_response is not None:
            _check_source(source)
            output = source.structured_response if structured_response is None else structured_response
            return render_output(output, to_text)
        outputs = [source] if source else []
    if structured_response is None:
        return None
    # Either a node set it from a model's output, or it is left from an earlier turn.
    value = _dump_value(structured_response)
    _check_source(next((output for output in outputs if value in output.json_values), None))
    return render_output(structured_response, to_text)


def _extract_from_message(
    message: AIMessage, structured_response: object, recorder: OutputRecorder, to_text: ToText | None
) -> str | None:
    source, text = _check_source(recorder.find_source(message)), str(message.text)
    # Text beside a tool call may announce a transfer that did not happen.
    if message.tool_calls or message.invalid_tool_calls:
        return None
    if source.has_field(text):
        return text
    if source.tool_call_ids:
        return None
    if structured_response is not None and isinstance(parse_json(source.text), dict | list):
        return render_output(structured_response, to_text)
    if source.structured_response is not None:  # The parent graph's state lacks the key.
        return render_output(source.structured_response, to_text)
    return render_json(text, to_text) if source.is_json_requested else text


def _check_source(source: ModelOutput | None) -> ModelOutput:
    if source is None:
        raise UnusableReplyError(NOT_FROM_MODEL)
    if source.problem:
        raise UnusableReplyError(source.problem)
    return source


def _get_field(state: object, name: str) -> Any:
    # With version="v2", a state schema that is a dataclass or a Pydantic model yields an instance.
    return state.get(name) if isinstance(state, Mapping) else getattr(state, name, None)


def _dump_value(value: object) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return to_jsonable_python(value, serialize_unknown=True)
