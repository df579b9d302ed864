import pytest
from langchain.agents import create_agent
from langchain.chat_models import BaseChatModel
from langchain.messages import AIMessage
from langchain.tools import tool
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

import langgraph_agent
from behaviours import Behaviours, play_readme
from handoffd import HandoffdError, RunPausedError
from handoffd.langgraph import HandoffMiddleware, run_agent, run_agent_sync
from stand_ins import Call, Script

THREAD = {"configurable": {"thread_id": "1"}}


class ScriptedChat(BaseChatModel):
    script: Script
    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        assert Call().name in [convert_to_openai_tool(tool)["function"]["name"] for tool in tools]
        return self

    def _generate(self, messages, stop=None, run_manager=None):
        parts = self.script.next(messages)
        calls = [{"id": id, "name": part.name, "args": part.arguments} for id, part in parts if isinstance(part, Call)]
        message = AIMessage(
            "".join(part for _, part in parts if isinstance(part, str)),
            tool_calls=[call for call in calls if isinstance(call["args"], dict)],
            invalid_tool_calls=[call for call in calls if isinstance(call["args"], str)],
        )
        return ChatResult(generations=[ChatGeneration(message=message)])


@tool
def look_up_order() -> str:
    """The customer's order."""
    return "Order 9f3c has shipped."


@tool
def refund() -> str:
    """Refunds the order."""
    return interrupt("Approve?")


def agent_of(script, **options):
    return create_agent(
        ScriptedChat(script=script), [look_up_order, refund], middleware=[HandoffMiddleware()], **options
    )


class TestLangGraph(Behaviours):
    @pytest.fixture
    def adapter(self):
        return run_agent, run_agent_sync, lambda script, _: ([agent_of(script)], {"config": {"recursion_limit": 30}})


def test_an_approval_leaves_the_run_open(ticket):
    run, agent = ticket.start(), agent_of(Script(Call("refund", {}), "Refunded."), checkpointer=InMemorySaver())
    with pytest.raises(RunPausedError):
        run_agent_sync(run, agent, config=THREAD)
    assert run_agent_sync(run, agent, Command(resume="Approved."), config=THREAD).reply == "Refunded."


def test_a_forgotten_middleware_is_an_error(ticket):
    with pytest.raises(HandoffdError, match="HandoffMiddleware"):
        run_agent_sync(ticket.start(), create_agent(ScriptedChat(script=Script("I have transferred you."))))
    assert ticket.sent == []


def test_the_readme(ticket):
    play_readme(
        "clients/python/README.md",
        "langgraph",
        ticket,
        lambda script: {"create_agent": create_agent, "model": ScriptedChat(script=script), "tools": []},
    )


def test_the_recipe(ticket):
    assert langgraph_agent.answer(ScriptedChat(script=Script(Call())), ticket.id, "Refund it.").kind == "handed_off"
