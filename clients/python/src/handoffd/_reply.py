"""The rules that every adapter applies to a model's final output before it becomes a reply."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ._run import BaseRun

ToText = Callable[[Any], str]

# Allowlists, so that an unknown finish reason never sends a partial reply. They match lowercase letters only, and
# repetitions, because merging a stream's chunks concatenates a finish reason that the provider sent twice.
STOP_REASON = re.compile("(stop|stopsequence|endturn|end|eos|eostoken|endoftext|completed?|finish|finished|normal)+")
TOOL_CALL_REASON = re.compile("(toolcalls?|tooluse|functioncall)+")

FORMAT_PARAMETERS = (
    "format",
    "guided_json",
    "output_format",
    "response_format",
    "response_json_schema",
    "response_mime_type",
    "response_schema",
)
PARAMETER_GROUPS = ("extra_args", "extra_body", "generation_config", "model_kwargs", "output_config", "text")
TEXT_FORMATS = ("text", "text/plain", {"type": "text"})

NOT_FROM_MODEL = "The agent's final output was not written by a model."
REFUSED = "The model refused to answer."
TRUNCATED = "The model's reply was truncated or filtered."
GUARDRAIL_TRIPPED = "A guardrail stopped the agent."
TURN_LIMIT_REACHED = "The agent reached its turn limit."


class UnusableReplyError(Exception):
    """The run must give up. The message is stored on the ticket, so it never quotes an output or an exception."""


class MissingToTextError(TypeError):
    def __init__(self) -> None:
        super().__init__(
            "The agent has structured output. Pass `to_text`, a function from that output to the customer's reply."
        )


@contextmanager
def give_up_if_unusable(run: BaseRun) -> Iterator[None]:
    """Suppresses an `UnusableReplyError`, and makes `run.finish` give up with its message."""
    try:
        yield
    except UnusableReplyError as error:
        run._give_up_detail = str(error)


def get_finish_problem(finish_reason: object, has_tool_calls: bool = False) -> str | None:
    """The give-up detail for `finish_reason`, or None if the output is complete or the provider reports no reason."""
    name = getattr(finish_reason, "name", finish_reason)  # Some providers report an enum member.
    if not isinstance(name, str):
        return None
    letters = re.sub("[^a-z]", "", name.lower()).removeprefix("finishreason")
    if not letters or STOP_REASON.fullmatch(letters) or (has_tool_calls and TOOL_CALL_REASON.fullmatch(letters)):
        return None
    return f"The model did not complete its reply: the finish reason is {name[:50]!r}."


def is_json_requested(parameters: Mapping[str, Any]) -> bool:
    """Whether the `parameters` of a model request select an output format other than text."""
    if any((value := parameters.get(name)) and value not in TEXT_FORMATS for name in FORMAT_PARAMETERS):
        return True
    return any(
        isinstance(group := parameters.get(name), Mapping) and is_json_requested(group) for name in PARAMETER_GROUPS
    )


def parse_json(text: str) -> Any:
    """The value of `text`, or None if it is not JSON."""
    try:
        return json.loads(text)
    except ValueError:
        return None


def has_string(value: object, text: str) -> bool:
    """Whether `text` is one of the strings in the JSON `value`, at any depth."""
    if isinstance(value, str):
        return value.strip() == text.strip()
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(has_string(child, text) for child in children)


def render_output(output: object, to_text: ToText | None) -> str | None:
    """The reply for the structured `output`."""
    if to_text is None:
        raise MissingToTextError
    text: object = to_text(output)
    if not isinstance(text, str | None):
        raise TypeError(f"`to_text` must return str, but returned {type(text).__name__}.")
    return text


def render_json(document: str, to_text: ToText | None) -> str | None:
    """The reply for a `document` that the model was asked to write as JSON, and that no SDK has parsed."""
    if to_text and parse_json(document) is None:
        raise UnusableReplyError("The model's structured output is not valid JSON.")
    return render_output(parse_json(document), to_text)
