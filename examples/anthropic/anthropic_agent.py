"""Anthropic's SDK. Usage: python anthropic_agent.py MODEL TICKET_ID MESSAGE"""

import sys

from anthropic import Anthropic

from handoffd import Handoffd, Outcome
from handoffd.anthropic import run_agent_sync

SYSTEM = "Answer the customer. Use a transfer tool when you lack a grant or an id, never for mere doubt."
LOOK_UP = {"name": "look_up_order", "description": "The customer's order.", "input_schema": {"type": "object"}}


def call_tool(name: str, arguments: dict[str, object]) -> str:
    return "Order 9f3c, 740 USD, has shipped."


def answer(model: str, ticket_id: str, message: str) -> Outcome:
    with Handoffd(send=lambda outgoing: print(outgoing.text)) as handoffd, Anthropic() as claude:
        run = handoffd.start(ticket_id, message)
        return run_agent_sync(
            run, claude, model=model, max_tokens=4096, system=SYSTEM, tools=[LOOK_UP], call_tool=call_tool
        )


if __name__ == "__main__":
    print(answer(*sys.argv[1:]))
