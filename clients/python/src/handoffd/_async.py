"""The async client: it performs the steps of a run."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any, Self, Unpack

import httpx2

from ._run import BaseRun
from ._steps import Api, Pause, Request, Steps, T
from ._types import Dialect, Json, Outcome, Outgoing, RunOptions


class AsyncHandoffd:
    """Keep one for the process: it holds a connection pool. Without `send`, handoffd relays the replies."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        send: Callable[[Outgoing], object] | None = None,
        http: httpx2.AsyncClient | None = None,
    ) -> None:
        self._api = Api(url, key)
        self._send = send
        self._http = http or httpx2.AsyncClient(timeout=10)
        self._owns_http = http is None

    async def start(self, ticket_id: str, message: str, **options: Unpack[RunOptions]) -> "AsyncRun":
        """Records the customer's message and begins a run."""
        run = AsyncRun(self, ticket_id, message, options)
        await self._perform(run._start())
        return run

    async def follow(self, earlier: BaseRun, **options: Unpack[RunOptions]) -> "AsyncRun":
        """Begins a specialist's run on the message that `earlier` has recorded."""
        run = AsyncRun(self, earlier.ticket_id, earlier.message, earlier._passed_on(options))
        await self._perform(run._follow())
        return run

    async def aclose(self) -> None:
        if self._owns_http:
            await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _perform(self, steps: Steps[T]) -> T:
        result: Any = None
        while True:
            try:
                step = steps.send(result)
            except StopIteration as end:
                value: T = end.value
                return value
            if isinstance(step, Request):
                try:
                    result = await self._http.request(step.method, step.url, json=step.body, headers=step.headers)
                except httpx2.RequestError as error:
                    result = error
            elif isinstance(step, Pause):
                await asyncio.sleep(step.seconds)
            elif self._send and inspect.isawaitable(sending := self._send(step)):
                await sending


class AsyncRun(BaseRun):
    """As a context manager, it gives up if an exception follows a refusal."""

    def __init__(self, client: AsyncHandoffd, ticket_id: str, message: str, options: RunOptions) -> None:
        super().__init__(client._api, client._send is None, ticket_id, message, options)
        self._client = client
        self._lock = asyncio.Lock()

    async def tools(self, dialect: Dialect) -> list[Json]:
        """The transfer tools, in the form that a model's API takes."""
        return await self._perform(self._tools(dialect))

    async def transfer(self, tool: str, arguments: object) -> Json:
        """Runs a transfer tool. Show the model the answer, which has a `code` if it is a refusal."""
        return await self._perform(self._transfer(tool, arguments))

    async def finish(self, text: str | None = None) -> Outcome:
        """Ends the run with the model's last words, or with a person if they cannot be used."""
        return await self._perform(self._finish(text))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        try:
            await self._perform(self._crash(error))
        except Exception as failure:
            if error:
                error.add_note(f"Giving the ticket up failed too: {failure!r}")

    async def _perform(self, steps: Steps[T]) -> T:
        # SDKs run the calls of one turn at once.
        async with self._lock:
            return await self._client._perform(steps)
