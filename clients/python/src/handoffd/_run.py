"""One agent's work on one customer message, with no I/O."""

import json
import logging
from typing import Literal
from urllib.parse import quote
from uuid import NAMESPACE_URL, uuid4, uuid5

from ._steps import Api, Steps
from ._types import Dialect, HandoffdError, Json, Outcome, Outgoing, RunOptions

MAX_REFUSALS = 3
MAX_DETAIL = 1000
REFUSALS = ("invalid_packet", "invalid_request", "unknown_desk", "body_too_large")
ENDED = {"agent_must_stop": True, "detail": "The run has ended, so this call was not made."}

log = logging.getLogger("handoffd")


def parsed(arguments: object) -> Json:
    """Arguments that are no JSON object count as none, and handoffd names what is missing."""
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except ValueError:
            return {}
    return arguments if isinstance(arguments, dict) else {}


def refusal_of(error: HandoffdError) -> Json | None:
    return error.problem if error.problem and error.problem["code"] in REFUSALS else None


class BaseRun:
    def __init__(self, api: Api, relays: bool, ticket_id: str, message: str, options: RunOptions) -> None:
        self.ticket_id = ticket_id
        self.message = message
        self.consent = options.get("consent", False)
        """Set this once the customer has agreed to a handoff."""
        self.ticket: Json = {}
        """The ticket at the start of the run, or only its gate if this key cannot see it."""
        self.outcome: Outcome | None = None
        self._api = api
        self._relays = relays
        self._options = options
        self._path = f"/v1/tickets/{quote(ticket_id, safe='')}"
        self._seed = options.get("message_id") or str(uuid4())
        self._refusals: list[str] = []
        self._wanted: str | None = None
        self._give_up_detail: str | None = None

    @property
    def over(self) -> bool:
        """The model must not be called again. Call `finish`."""
        return self.outcome is not None or len(self._refusals) >= MAX_REFUSALS

    @property
    def _may_reply(self) -> bool:
        return self.outcome is None and not self._refusals

    def _id(self, *purpose: object) -> str:
        return str(uuid5(NAMESPACE_URL, json.dumps([self.ticket_id, self._seed, *purpose])))

    def _passed_on(self, options: RunOptions) -> RunOptions:
        inherited = self._options.copy()
        inherited.pop("offer", None)
        return {**inherited, "consent": self.consent, **options}

    def _start(self) -> Steps[None]:
        body = {"body": self.message} | {name: self._options.get(name) for name in ("customer", "thread_url")}
        self._begin((yield from self._api.post(f"{self._path}/inbound", body, self._id("inbound"))))

    def _follow(self) -> Steps[None]:
        gate = yield from self._api.get(f"{self._path}/gate")
        self._begin((yield from self._api.get(self._path)) if gate["agent_may_write"] else gate)

    def _begin(self, ticket: Json) -> None:
        self.ticket = ticket
        if ticket.get("agent_must_stop") is None:
            raise HandoffdError("This key lacks the agent role, so the lock would not bind it.")
        if ticket["agent_must_stop"]:
            self.outcome = Outcome("silent")

    def _tools(self, dialect: Dialect) -> Steps[list[Json]]:
        tools = yield from self._api.get(f"/v1/tools?dialect={dialect}")
        offer = self._options.get("offer")
        return [tool for tool in tools if offer is None or offer(tool.get("function", tool)["name"])]

    def _transfer(self, tool: str, arguments: object) -> Steps[Json]:
        if self.over:
            return dict(ENDED)
        # Only these are the model's to choose, however it spells the others.
        body = {name: value for name, value in parsed(arguments).items() if name in ("packet", "context", "assignee")}
        if "context" in body:
            context = parsed(body["context"]).items()
            body["context"] = {k: v for k, v in context if "".join(filter(str.isalpha, k)).lower() != "threadurl"}
        body |= {"ticket_id": self.ticket_id, "customer": self._options.get("customer"), "consent": self.consent}
        try:
            answer = yield from self._write(f"/v1/desks/{quote(tool, safe='')}/handoffs", body, str(uuid4()))
        except HandoffdError as error:
            if not (refusal := refusal_of(error)):
                raise
            self._refusals.append(refusal["detail"])
            if refusal["code"] != "unknown_desk":
                self._wanted = tool
            return refusal
        if answer is None:
            return dict(ENDED)
        outcome = yield from self._hand_over("handed_off", answer)
        return {"agent_must_stop": True, "handed_off_to": outcome.desk}

    def _finish(self, text: str | None) -> Steps[Outcome]:
        if self.outcome:
            return self.outcome
        if self._refusals:
            # Its words may promise a transfer that never happened.
            return (yield from self._give_up(f"The model did not repair its packet. {self._refusals[-1]}"))
        if not text or not text.strip():
            detail = self._give_up_detail or "The model ended with neither a reply nor a handoff."
            return (yield from self._give_up(detail))
        return (yield from self._reply(text))

    def _reply(self, text: str) -> Steps[Outcome]:
        # After a failed `send`, a repeated run may word its reply anew. That must be recorded too.
        key = self._id("reply") if self._relays else self._id("reply", text)
        try:
            yield from self._write(f"{self._path}/messages", {"kind": "reply", "body": text}, key)
        except HandoffdError as error:
            if error.problem and error.problem["code"] == "idempotency_conflict":
                self.outcome = Outcome("silent")  # An earlier run has answered this message.
            elif refusal_of(error):
                return (yield from self._give_up(f"The model's reply was refused. {error}"))
            else:
                raise
        if self.outcome:
            return self.outcome
        if not self._relays:
            yield Outgoing(self._id("reply"), self.ticket_id, text)
        self.outcome = Outcome("replied", reply=text)
        return self.outcome

    def _give_up(self, detail: str) -> Steps[Outcome]:
        body = {"tool": self._wanted, "detail": detail[:MAX_DETAIL], "consent": self.consent}
        answer = yield from self._write(f"{self._path}/give-up", body, str(uuid4()))
        return self.outcome or (yield from self._hand_over("gave_up", answer or {}))

    def _crash(self, error: BaseException | None) -> Steps[None]:
        # A cancelled or interrupted run is left to the server's rescue.
        if isinstance(error, Exception) and self._refusals and not self.outcome:
            # The error's own text could hold a secret.
            yield from self._give_up(f"The agent failed with {type(error).__name__}. {self._refusals[-1]}")

    def _write(self, path: str, body: Json, key: str) -> Steps[Json | None]:
        """None if the ticket has changed hands, which ends the run in silence."""
        try:
            body = body | {"epoch": self.ticket["epoch"], "send": self._relays}
            answer: Json = yield from self._api.post(path, body, key)
        except HandoffdError as error:
            if not (error.problem and error.problem["status"] == 409 and error.problem["agent_must_stop"]):
                raise
            self.outcome = Outcome("silent")
            return None
        return answer

    def _hand_over(self, kind: Literal["handed_off", "gave_up"], ticket: Json) -> Steps[Outcome]:
        notice, desk = ticket.get("customer_notice"), (ticket.get("owner") or {}).get("desk")
        self.outcome = outcome = Outcome(kind, desk=desk, unsent_notice=notice or None)
        if notice and self._relays:
            log.warning("Ticket %r has no reply route. Send the outcome's unsent_notice yourself.", self.ticket_id)
        elif notice:
            yield Outgoing((ticket.get("handoff") or {}).get("id") or self._id("notice"), self.ticket_id, notice)
            self.outcome = outcome = Outcome(kind, desk=desk)
        return outcome
