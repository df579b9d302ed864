"""OpenAI Agents SDK: triage and a billing specialist. Usage: python openai_agent.py MODEL TICKET_ID MESSAGE

The SDK's own `handoffs=` would switch agents with no packet and no lock, so each agent has its own run and key.
"""

import asyncio
import json
import os
import sys

from agents import Agent, Model

from handoffd import AsyncHandoffd, Outcome, Outgoing
from handoffd.openai_agents import run_agent

RULE = "Answer the customer. Use a transfer tool when you lack a grant or an id, never for mere doubt."


def show(outgoing: Outgoing) -> None:
    print(outgoing.text)


async def answer(model: Model | str, ticket_id: str, message: str) -> Outcome:
    specialist_key = os.environ["HANDOFFD_SPECIALIST_KEY"]
    async with AsyncHandoffd(send=show) as triage, AsyncHandoffd(key=specialist_key, send=show) as billing:
        run = await triage.start(ticket_id, message)
        outcome = await run_agent(run, Agent(name="triage", model=model, instructions=RULE))
        if (outcome.desk or (run.ticket.get("owner") or {}).get("desk")) != "billing" or outcome.kind == "replied":
            return outcome
        run = await billing.follow(run, offer=lambda tool: tool != "transfer_to_billing")
        brief = json.dumps({"packet": run.ticket.get("packet"), "customer_message": message})
        return await run_agent(run, Agent(name="billing", model=model, instructions=RULE), brief)


if __name__ == "__main__":
    print(asyncio.run(answer(*sys.argv[1:])))
