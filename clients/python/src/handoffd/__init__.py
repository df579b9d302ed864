"""Hand support tickets from an AI agent to people."""

from ._async import AsyncHandoffd, AsyncRun
from ._sync import Handoffd, Run
from ._types import HandoffdError, Outcome, Outgoing, RunOptions, RunPausedError, UnavailableError

__all__ = [
    "AsyncHandoffd",
    "AsyncRun",
    "Handoffd",
    "HandoffdError",
    "Outcome",
    "Outgoing",
    "Run",
    "RunOptions",
    "RunPausedError",
    "UnavailableError",
]
