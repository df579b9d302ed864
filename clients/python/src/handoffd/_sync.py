"""The sync client: it performs the steps of a run."""

import inspect
import threading
import time
from collections.abc import Callable
from typing import Any, Self, Unpack

import httpx2

from ._run import BaseRun
from ._steps import Api, Pause, Request, Steps, T
from ._types import Dialect, Json, Outcome, Outgoing, RunOptions


class Handoffd:
    """Keep one for the process: it holds a connection pool. Without `send`, handoffd relays the replies."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        send: Callable[[Outgoing], object] | None = None,
        http: httpx2.Client | None = None,
    ) -> None:
        if inspect.iscoroutinefunction(send):
            raise TypeError("An async `send` needs AsyncHandoffd.")
        self._api = Api(url, key)
        self._send = send
        self._http = http or httpx2.Client(timeout=10)
        self._owns_http = http is None

    def start(self, ticket_id: str, message: str, **options: Unpack[RunOptions]) -> "Run":
        """Records the customer's message and begins a run."""
        run = Run(self, ticket_id, message, options)
        self._perform(run._start())
        return run

    def follow(self, earlier: BaseRun, **options: Unpack[RunOptions]) -> "Run":
        """Begins a specialist's run on the message that `earlier` has recorded."""
        run = Run(self, earlier.ticket_id, earlier.message, earlier._passed_on(options))
        self._perform(run._follow())
        return run

    def close(self) -> None:
        if self._owns_http:
            self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _perform(self, steps: Steps[T]) -> T:
        result: Any = None
        while True:
            try:
                step = steps.send(result)
            except StopIteration as end:
                value: T = end.value
                return value
            if isinstance(step, Request):
                try:
                    result = self._http.request(step.method, step.url, json=step.body, headers=step.headers)
                except httpx2.RequestError as error:
                    result = error
            elif isinstance(step, Pause):
                time.sleep(step.seconds)
            elif self._send:
                self._send(step)


class Run(BaseRun):
    """As a context manager, it gives up if an exception follows a refusal."""

    def __init__(self, client: Handoffd, ticket_id: str, message: str, options: RunOptions) -> None:
        super().__init__(client._api, client._send is None, ticket_id, message, options)
        self._client = client
        self._lock = threading.Lock()

    def tools(self, dialect: Dialect) -> list[Json]:
        """The transfer tools, in the form that a model's API takes."""
        return self._perform(self._tools(dialect))

    def transfer(self, tool: str, arguments: object) -> Json:
        """Runs a transfer tool. Show the model the answer, which has a `code` if it is a refusal."""
        return self._perform(self._transfer(tool, arguments))

    def finish(self, text: str | None = None) -> Outcome:
        """Ends the run with the model's last words, or with a person if they cannot be used."""
        return self._perform(self._finish(text))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        try:
            self._perform(self._crash(error))
        except Exception as failure:
            if error:
                error.add_note(f"Giving the ticket up failed too: {failure!r}")

    def _perform(self, steps: Steps[T]) -> T:
        # SDKs run the calls of one turn at once.
        with self._lock:
            return self._client._perform(steps)
