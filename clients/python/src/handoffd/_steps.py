"""Logic is written as generators that yield their I/O, so that the sync and async clients share it."""

import os
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx2

from ._types import HandoffdError, Json, Outgoing, UnavailableError

PAUSES = (0.2, 1.0)
LONGEST_PAUSE = 5.0


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    body: Json | None
    headers: dict[str, str]


@dataclass(frozen=True)
class Pause:
    seconds: float


T = TypeVar("T")
Steps = Generator[Request | Pause | Outgoing, Any, T]


class Api:
    def __init__(self, url: str | None, key: str | None) -> None:
        self.url = (url or os.environ.get("HANDOFFD_URL") or "http://127.0.0.1:8080").rstrip("/")
        if not (key := key or os.environ.get("HANDOFFD_AGENT_KEY")):
            raise HandoffdError("Give an agent key, or set HANDOFFD_AGENT_KEY. It is in the server's keys.env.")
        self._headers = {"Authorization": f"Bearer {key}"}

    def get(self, path: str) -> Steps[Any]:
        return self._call(Request("GET", self.url + path, None, self._headers))

    def post(self, path: str, body: Json, key: str) -> Steps[Any]:
        # A write whose answer was lost may be stored. The key makes its repeat safe.
        given = {name: value for name, value in body.items() if value is not None}
        return self._call(Request("POST", self.url + path, given, self._headers | {"Idempotency-Key": key}))

    def _call(self, request: Request) -> Steps[Any]:
        for pause in (*PAUSES, None):
            response: httpx2.Response | httpx2.RequestError = yield request
            asked = ""
            if isinstance(response, httpx2.RequestError):
                cause = repr(response)
            else:
                try:
                    answer = response.json()
                except ValueError:
                    answer = None
                if response.is_success and answer is not None:
                    return answer
                problem = answer if isinstance(answer, dict) and "agent_must_stop" in answer else None
                cause = problem["detail"] if problem else f"HTTP {response.status_code} {response.text[:200]}"
                if (
                    not (problem["retryable"] if problem else response.status_code == 429)
                    and response.status_code < 500
                ):
                    raise HandoffdError(
                        cause if problem else f"{self.url} did not answer as handoffd: {cause}", problem
                    )
                asked = response.headers.get("Retry-After", "")
            if pause is not None:
                yield Pause(min(float(asked), LONGEST_PAUSE) if asked.isdecimal() else pause)
        raise UnavailableError(f"handoffd at {self.url} is unavailable: {cause}")
