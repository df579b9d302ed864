import asyncio

import pytest
from agents import Agent, function_tool, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

import openai_agent
from behaviours import Behaviours, play_readme
from handoffd.openai_agents import run_agent, run_agent_sync
from stand_ins import Call, Script

set_tracing_disabled(True)


@function_tool
def look_up_order() -> str:
    """The customer's order."""
    return "Order 9f3c has shipped."


def model_of(script):
    def respond(call):
        return [
            assistant_message(part) if isinstance(part, str) else function_call(*part, call_id=part_id)
            for part_id, part in script.next(call.input)
        ]

    return ScriptedModel([ModelStep.respond(respond)] * len(script.turns))


def agent_of(script):
    return Agent(name="support", model=model_of(script), tools=[look_up_order])


class TestOpenAiAgents(Behaviours):
    @pytest.fixture
    def adapter(self):
        return run_agent, run_agent_sync, lambda script, _: ([agent_of(script)], {})


@pytest.mark.parametrize("page", ["README.md", "clients/python/README.md"])
def test_the_readme(ticket, page):
    play_readme(page, "openai_agents", ticket, lambda script: {"agent": agent_of(script)})


def test_the_recipes_specialist_gets_the_packet_and_the_next_message(ticket):
    script = Script(Call("transfer_to_billing"), "The invoice is corrected.", "You are welcome.")
    model = model_of(script)
    for message in ("My invoice is wrong.", "Thanks."):
        assert asyncio.run(openai_agent.answer(model, ticket.id, message)).kind == "replied"
    assert "INV-441" in script.seen[1]
    assert [event["data"]["author"] for event in ticket.events("message.recorded")] == ["billing"] * 2
    assert len(ticket.events("customer.wrote")) == 2
