"""Which results of the OpenAI Agents SDK reach the customer, with its real model classes."""

import asyncio

import pytest
from agents import (
    Agent,
    GuardrailFunctionOutput,
    InputGuardrail,
    ModelSettings,
    OpenAIChatCompletionsModel,
    OpenAIProvider,
    OpenAIResponsesModel,
    OutputGuardrail,
    RunConfig,
    RunHooks,
    Runner,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolOutputGuardrail,
    function_tool,
    handoff,
)
from openai import AsyncOpenAI

from handoffd import AsyncHandoffd
from handoffd.openai_agents import run_agent, run_agent_sync
from stand_ins import ANSWER_JSON, PARTIAL_REPLY, REPLY, Answer, Call, Completion, get_reply
from test_openai_agents import look_up_order

MODEL_CLASSES = pytest.mark.parametrize("model_class", [OpenAIChatCompletionsModel, OpenAIResponsesModel])
REFUSAL = Completion(None, refusal="I cannot help with that.")


@pytest.fixture
def build_agent(openai_api):
    def build_agent(*completions, model_class=OpenAIChatCompletionsModel, **options):
        openai_api.completions = list(completions)
        return Agent(name="support", model=model_class("scripted", AsyncOpenAI()), **options)

    return build_agent


@pytest.fixture(params=["sync", "async"])
def invoke(request, ticket):
    async def invoke_async(agent, **options):
        async with AsyncHandoffd(send=ticket.deliver) as handoffd:
            return await run_agent(await handoffd.start(ticket.id, "Refund my order."), agent, **options)

    if request.param == "sync":
        return lambda agent, **options: run_agent_sync(ticket.start(), agent, **options)
    return lambda agent, **options: asyncio.run(invoke_async(agent, **options))


def build_call(name, **arguments):
    return Completion(None, "tool_calls", call=Call(name, arguments))


def trip_guardrail(*_):
    return GuardrailFunctionOutput(None, tripwire_triggered=True)


@MODEL_CLASSES
def test_a_complete_reply_is_sent(invoke, ticket, build_agent, model_class):
    ticket.expect_reply(invoke(build_agent(Completion(REPLY), model_class=model_class)), REPLY)


@MODEL_CLASSES
@pytest.mark.parametrize("finish_reason", ["length", "content_filter"])
def test_an_incomplete_reply_gives_up(invoke, ticket, build_agent, model_class, finish_reason):
    outcome = invoke(build_agent(Completion(PARTIAL_REPLY, finish_reason), model_class=model_class))
    ticket.expect_give_up(outcome, finish_reason if model_class is OpenAIChatCompletionsModel else "incomplete")


def test_a_model_that_is_resolved_by_name_after_a_handoff_is_checked(invoke, ticket, build_agent):
    specialist = handoff(Agent(name="specialist", model="scripted"))
    agent = build_agent(build_call(specialist.tool_name), Completion(PARTIAL_REPLY, "error"), handoffs=[specialist])
    config = RunConfig(model_provider=OpenAIProvider(openai_client=AsyncOpenAI(), use_responses=False))
    ticket.expect_give_up(invoke(agent, run_config=config), "'error'")


def test_a_guardrails_own_truncated_call_does_not_block_the_reply(invoke, ticket, build_agent):
    async def judge_reply(context, agent, output):
        verdict = await Runner.run(Agent(name="judge", model=agent.model), output)
        return GuardrailFunctionOutput(None, tripwire_triggered=verdict.final_output != "safe")

    agent = build_agent(
        Completion(REPLY), Completion("safe", "length"), output_guardrails=[OutputGuardrail(judge_reply)]
    )
    ticket.expect_reply(invoke(agent), REPLY)


@MODEL_CLASSES
def test_a_refusal_gives_up(invoke, ticket, build_agent, model_class):
    ticket.expect_give_up(invoke(build_agent(REFUSAL, model_class=model_class)), "refused")


@pytest.mark.parametrize(
    "guardrails",
    [{"input_guardrails": [InputGuardrail(trip_guardrail)]}, {"output_guardrails": [OutputGuardrail(trip_guardrail)]}],
    ids=["input", "output"],
)
def test_a_tripped_guardrail_gives_up(invoke, ticket, build_agent, guardrails):
    ticket.expect_give_up(invoke(build_agent(Completion(REPLY), **guardrails)), "guardrail")


@pytest.mark.parametrize(
    ("parameter", "guardrail_class"),
    [("tool_input_guardrails", ToolInputGuardrail), ("tool_output_guardrails", ToolOutputGuardrail)],
)
def test_a_tripped_tool_guardrail_gives_up(invoke, ticket, build_agent, parameter, guardrail_class):
    guardrail = guardrail_class(lambda _: ToolGuardrailFunctionOutput.raise_exception())
    tool = function_tool(lambda: "Refunded.", name_override="refund", **{parameter: [guardrail]})
    ticket.expect_give_up(invoke(build_agent(build_call("refund"), tools=[tool])), "guardrail")


@pytest.mark.parametrize(
    ("kind", "completion", "detail"),
    [("max_turns", build_call("look_up_order"), "turn limit"), ("model_refusal", REFUSAL, "refused")],
)
def test_an_error_handler_runs_but_its_output_is_not_sent(invoke, ticket, build_agent, kind, completion, detail):
    errors = []

    def handle_error(handler_input):
        errors.append(handler_input.error)
        return "Something went wrong."

    outcome = invoke(build_agent(completion, tools=[look_up_order]), max_turns=1, error_handlers={kind: handle_error})
    ticket.expect_give_up(outcome, detail)
    assert len(errors) == 1


def test_a_tools_own_result_is_not_sent(invoke, ticket, build_agent):
    agent = build_agent(build_call("look_up_order"), tools=[look_up_order], tool_use_behavior="stop_on_first_tool")
    ticket.expect_give_up(invoke(agent), "not written by a model")


def test_a_tool_that_returns_the_models_argument_is_sent(invoke, ticket, build_agent):
    @function_tool
    def submit_reply(text: str) -> str:
        return text

    agent = build_agent(
        build_call("submit_reply", text=REPLY), tools=[submit_reply], tool_use_behavior="stop_on_first_tool"
    )
    ticket.expect_reply(invoke(agent), REPLY)


@MODEL_CLASSES
def test_to_text_selects_the_reply(invoke, ticket, build_agent, model_class):
    agent = build_agent(Completion(ANSWER_JSON), model_class=model_class, output_type=Answer)
    ticket.expect_reply(invoke(agent, to_text=get_reply), REPLY)


def test_filtered_output_that_parses_gives_up(invoke, ticket, build_agent):
    agent = build_agent(Completion(ANSWER_JSON, "content_filter"), output_type=Answer)
    ticket.expect_give_up(invoke(agent, to_text=get_reply), "content_filter")


@pytest.mark.parametrize(
    "options",
    [
        {"output_type": Answer},
        {"model_settings": ModelSettings(extra_body={"response_format": {"type": "json_object"}})},
    ],
    ids=["output_type", "json_mode"],
)
def test_a_missing_to_text_raises_before_the_model_call(invoke, ticket, build_agent, openai_api, options):
    with pytest.raises(TypeError, match="to_text"):
        invoke(build_agent(Completion(ANSWER_JSON), **options))
    assert openai_api.requests == ticket.sent == []


def test_a_handoff_targets_output_needs_to_text(invoke, ticket, build_agent):
    specialist = handoff(build_agent(output_type=Answer))
    with pytest.raises(TypeError, match="to_text"):
        invoke(build_agent(build_call(specialist.tool_name), Completion(ANSWER_JSON), handoffs=[specialist]))
    assert ticket.sent == []


def test_the_users_hooks_run(invoke, ticket, build_agent):
    events = []

    class Hooks(RunHooks):
        async def on_llm_start(self, *_):
            events.append("llm_start")

        async def on_agent_end(self, *_):
            events.append("agent_end")

    ticket.expect_reply(invoke(build_agent(Completion(REPLY)), hooks=Hooks()), REPLY)
    assert events == ["llm_start", "agent_end"]
