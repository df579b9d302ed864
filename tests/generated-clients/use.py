"""An agent's calls through the generated client. It is type-checked, not run."""

from generated import AuthenticatedClient, models
from generated.api.agents import hand_off, tools
from generated.api.tickets import get_ticket, inbound
from generated.types import Unset


def run(client: AuthenticatedClient, ticket_id: str) -> models.Ticket | None:
    start = inbound.sync(ticket_id, client=client, body=models.Inbound(body="Where is my refund?"))
    if start is None or isinstance(start, models.Problem):
        return None
    must_stop: bool | Unset = start.agent_must_stop
    if must_stop:
        return None

    offered = tools.sync(client=client, dialect=models.ToolsDialect.ANTHROPIC)
    if not isinstance(offered, list):
        return None
    names: list[str] = [tool.name for tool in offered if isinstance(tool, models.AnthropicTool)]

    packet = models.PacketDraft(
        finish_line="Refund posted, or a written refusal sent.",
        evidence_ids=[models.Evidence(kind="order", id="9f3c")],
        next_action="Approve or refuse the refund on order 9f3c.",
        limits=models.Limits(),
    )
    request = models.HandoffRequest(ticket_id=ticket_id, epoch=start.epoch, packet=packet)
    hand_off.sync(names[0], client=client, body=request)

    ticket = get_ticket.sync(ticket_id, client=client)
    return ticket if isinstance(ticket, models.Ticket) else None
