"""LangGraph. Usage: python langgraph_agent.py PROVIDER:MODEL TICKET_ID MESSAGE"""

import sys

from langchain.agents import create_agent
from langchain.chat_models import BaseChatModel

from handoffd import Handoffd, Outcome
from handoffd.langgraph import HandoffMiddleware, run_agent_sync

SYSTEM = "Answer the customer. Use a transfer tool when you lack a grant or an id, never for mere doubt."


def answer(model: BaseChatModel | str, ticket_id: str, message: str) -> Outcome:
    agent = create_agent(model, system_prompt=SYSTEM, middleware=[HandoffMiddleware()])
    with Handoffd(send=lambda outgoing: print(outgoing.text)) as handoffd:
        return run_agent_sync(handoffd.start(ticket_id, message), agent, config={"recursion_limit": 30})


if __name__ == "__main__":
    print(answer(*sys.argv[1:]))
