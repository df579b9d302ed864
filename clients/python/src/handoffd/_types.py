"""What a user gives, gets back and catches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

Json = dict[str, Any]
Dialect = Literal["openai", "openai-chat", "anthropic", "gemini"]


class RunOptions(TypedDict, total=False):
    message_id: str | None
    """Your id for the customer's message. With it, a repeated run records and sends nothing twice."""
    customer: str | None
    thread_url: str | None
    consent: bool
    """The customer agreed to a handoff."""
    offer: Callable[[str], bool]
    """Chooses, by name, the transfer tools that the model sees."""


@dataclass(frozen=True)
class Outgoing:
    """A recorded reply or a desk's notice. A repeat has the same `id`."""

    id: str
    ticket_id: str
    text: str


@dataclass(frozen=True)
class Outcome:
    kind: Literal["replied", "handed_off", "gave_up", "silent"]
    reply: str | None = None
    desk: str | None = None
    unsent_notice: str | None = None
    """The desk's notice, if there was neither a reply route nor a `send` function."""


class HandoffdError(Exception):
    """A failure that no model can mend, such as a wrong key. `problem` is handoffd's answer, if it gave one."""

    def __init__(self, message: str, problem: Json | None = None) -> None:
        super().__init__(message)
        self.problem = problem


class UnavailableError(HandoffdError):
    """handoffd did not answer. Run the customer's message again later, with the same `message_id`."""


class RunPausedError(Exception):
    """The SDK waits for an approval. The run is still open: resume from `result` with the same run."""

    def __init__(self, result: Any) -> None:
        super().__init__("The agent waits for an approval.")
        self.result = result
