"""Which final states of a graph reach the customer."""

import asyncio
import re
from dataclasses import dataclass
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelCallLimitMiddleware,
    ModelFallbackMiddleware,
    ModelRefusalMiddleware,
    ModelResponse,
    ModelRetryMiddleware,
    PIIMiddleware,
    ToolCallLimitMiddleware,
    after_agent,
    before_agent,
    wrap_model_call,
)
from langchain.agents.structured_output import ProviderStrategy, StructuredOutputValidationError, ToolStrategy
from langchain.messages import AIMessage
from langchain_anthropic import ChatAnthropic
from langchain_core.language_models import GenericFakeChatModel
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.types import Command, interrupt

from handoffd import AsyncHandoffd, RunPausedError
from handoffd.langgraph import HandoffMiddleware, run_agent, run_agent_sync
from stand_ins import ANSWER, ANSWER_JSON, PARTIAL_REPLY, REPLY, Answer, Completion, Script, get_reply
from test_langgraph import THREAD, look_up_order

NOT_FROM_MODEL = "not written by a model"
REPLY_WITH_EMAIL = "Please write to jo@example.com about the refund."
OPENAI_MODES = pytest.mark.parametrize("mode", [{}, {"streaming": True}, {"use_responses_api": True}], ids=str)
STRATEGIES = pytest.mark.parametrize("strategy", [ProviderStrategy, ToolStrategy])


class FakeChat(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


def create_model(*turns):
    """A turn is text, a message or an exception."""

    def generate_turns():
        for turn in turns:
            if isinstance(turn, Exception):
                raise turn
            yield turn

    return FakeChat(messages=generate_turns())


def build_agent(model, *middleware, **options):
    return create_agent(model, [look_up_order], middleware=[*middleware, HandoffMiddleware()], **options)


def build_graph(*nodes, state=MessagesState, **options):
    graph = StateGraph(state).add_sequence([(f"node_{index}", node) for index, node in enumerate(nodes)])
    return graph.add_edge(START, "node_0").compile(**options)


def build_call(name, arguments, **fields):
    return AIMessage("", tool_calls=[{"id": "call_1", "name": name, "args": arguments}], **fields)


def build_answer(strategy, **fields):
    return build_call("Answer", ANSWER, **fields) if strategy is ToolStrategy else AIMessage(ANSWER_JSON, **fields)


def rewrite_reply(rewrite):
    """Middleware that discards the model's message, with its id and metadata."""

    @wrap_model_call
    def replace_message(request, handler):
        return AIMessage(rewrite(handler(request).result[0].text))

    return replace_message


@pytest.fixture(params=["sync-v1", "async-v2"])
def invoke(request, ticket):
    async def invoke_async(agent, **options):
        async with AsyncHandoffd(send=ticket.deliver) as handoffd:
            return await run_agent(await handoffd.start(ticket.id, "Refund my order."), agent, version="v2", **options)

    if request.param == "sync-v1":
        return lambda agent, **options: run_agent_sync(ticket.start(), agent, **options)
    return lambda agent, **options: asyncio.run(invoke_async(agent, **options))


class TestFrameworkMessages:
    def test_exhausted_retries_give_up(self, invoke, ticket):
        agent = build_agent(create_model(ConnectionError("secret")), ModelRetryMiddleware(max_retries=0))
        ticket.expect_give_up(invoke(agent), NOT_FROM_MODEL)
        assert "secret" not in str(ticket.read())

    def test_an_error_message_that_quotes_the_reply_gives_up(self, ticket):
        @wrap_model_call
        def reject_reply(request, handler):
            raise ValueError(handler(request).result[0].text)

        agent = build_agent(create_model(f"{REPLY} " * 5), ModelRetryMiddleware(max_retries=0), reject_reply)
        ticket.expect_give_up(run_agent_sync(ticket.start(), agent), NOT_FROM_MODEL)

    @pytest.mark.parametrize(
        "limit", [ModelCallLimitMiddleware(run_limit=1), ToolCallLimitMiddleware(run_limit=0, exit_behavior="end")]
    )
    def test_a_call_limit_gives_up(self, invoke, ticket, limit):
        ticket.expect_give_up(invoke(build_agent(create_model(build_call("look_up_order", {})), limit)), NOT_FROM_MODEL)

    def test_a_guardrail_that_ends_the_graph_before_the_model_gives_up(self, invoke, ticket):
        @before_agent(can_jump_to=["end"])
        def block_request(state, runtime):
            return {"messages": [AIMessage("Blocked.", response_metadata={"finish_reason": "stop"})], "jump_to": "end"}

        ticket.expect_give_up(invoke(build_agent(create_model(), block_request)), NOT_FROM_MODEL)

    def test_a_guardrail_that_overwrites_the_models_message_gives_up(self, invoke, ticket):
        @after_agent
        def overwrite_reply(state, runtime):
            state["messages"][-1].content = "Your request violates our policy."

        ticket.expect_give_up(invoke(build_agent(create_model(REPLY), overwrite_reply)), NOT_FROM_MODEL)

    def test_a_nodes_message_that_quotes_a_classifier_gives_up(self, invoke, ticket):
        model = create_model(REPLY, "unsafe")
        graph = build_graph(
            build_agent(model), lambda _: {"messages": [AIMessage(f"Flagged as {model.invoke('Classify.').text}")]}
        )
        ticket.expect_give_up(invoke(graph), NOT_FROM_MODEL)

    def test_a_blocking_pii_guardrail_gives_up(self, invoke, ticket):
        guardrail = PIIMiddleware("email", strategy="block", apply_to_output=True)
        ticket.expect_give_up(invoke(build_agent(create_model(REPLY_WITH_EMAIL), guardrail)), "guardrail")

    def test_any_other_exception_is_raised(self, invoke, ticket):
        with pytest.raises(ConnectionError):
            invoke(build_agent(create_model(ConnectionError())))
        assert (ticket.sent, ticket.read()["status"]) == ([], "with_agent")


class TestIncompleteReplies:
    @pytest.mark.parametrize(
        "metadata",
        [
            {"finish_reason": "MAX_TOKENS"},
            {"finish_reason": "SAFETY"},
            {"finish_reason": "error"},
            {"finish_reason": "a_future_reason"},
            {"finish_reason": "tool_calls"},
            {"stopReason": "guardrail_intervened"},
            {"done_reason": "length"},
            {"done": False},
            {"status": "incomplete"},
            {"normalized_finish_reason": "content_filter"},
        ],
        ids=str,
    )
    def test_an_incomplete_finish_reason_gives_up(self, ticket, metadata):
        agent = build_agent(create_model(AIMessage(PARTIAL_REPLY, response_metadata=metadata)))
        ticket.expect_give_up(run_agent_sync(ticket.start(), agent), "reply")

    @OPENAI_MODES
    @pytest.mark.parametrize(
        "completion",
        [
            Completion(PARTIAL_REPLY, "length"),
            Completion(PARTIAL_REPLY, "content_filter"),
            Completion("No.", refusal="No."),
        ],
        ids=["length", "content_filter", "refusal"],
    )
    def test_openai(self, ticket, openai_api, mode, completion):
        openai_api.completions = [completion]
        outcome = run_agent_sync(ticket.start(), build_agent(ChatOpenAI(model="scripted", **mode)))
        ticket.expect_give_up(outcome, "refus" if completion.refusal else "did not complete")

    @pytest.mark.parametrize("stop_reason", ["max_tokens", "model_context_window_exceeded", "pause_turn", "refusal"])
    def test_anthropic(self, ticket, anthropic_api, stop_reason):
        anthropic_api.script, anthropic_api.stop_reason = Script(PARTIAL_REPLY), stop_reason
        outcome = run_agent_sync(ticket.start(), build_agent(ChatAnthropic(model="scripted", max_tokens=5)))
        ticket.expect_give_up(outcome, stop_reason[:5])

    def test_a_refusal_that_middleware_raises_gives_up(self, invoke, ticket):
        model = create_model(AIMessage([{"type": "refusal", "refusal": "No."}]))
        ticket.expect_give_up(invoke(build_agent(model, ModelRefusalMiddleware())), "refused")

    def test_middleware_that_drops_the_metadata_does_not_hide_a_truncation(self, ticket):
        model = create_model(AIMessage(PARTIAL_REPLY, response_metadata={"finish_reason": "length"}))
        ticket.expect_give_up(run_agent_sync(ticket.start(), build_agent(model, rewrite_reply(str.upper))), "length")


class TestStructuredOutput:
    @STRATEGIES
    def test_to_text_selects_the_reply(self, invoke, ticket, strategy):
        agent = build_agent(create_model(build_answer(strategy)), response_format=strategy(Answer))
        ticket.expect_reply(invoke(agent, to_text=get_reply), REPLY)

    @STRATEGIES
    @pytest.mark.parametrize("middleware", [[], [ModelRetryMiddleware(max_retries=0)]], ids=["plain", "retry"])
    def test_a_missing_to_text_raises_before_the_model_call(self, invoke, ticket, strategy, middleware):
        model = create_model(answer := build_answer(strategy))
        with pytest.raises(TypeError, match="to_text"):
            invoke(build_agent(model, *middleware, response_format=strategy(Answer)))
        assert (next(model.messages), ticket.sent) == (answer, [])

    @STRATEGIES
    def test_a_subgraphs_output_needs_to_text(self, invoke, ticket, strategy):
        model = create_model(build_answer(strategy), build_answer(strategy))
        graph = build_graph(build_agent(model, response_format=strategy(Answer)))
        with pytest.raises(TypeError, match="to_text"):
            invoke(graph)
        ticket.expect_reply(invoke(graph, to_text=get_reply), REPLY)

    def test_an_intermediate_output_needs_no_to_text(self, invoke, ticket):
        classifier = build_agent(create_model(ANSWER_JSON), response_format=ProviderStrategy(Answer))
        ticket.expect_reply(invoke(build_graph(classifier, build_agent(create_model("Hello.")))), "Hello.")

    def test_json_mode_needs_to_text(self, ticket, openai_api):
        openai_api.completions = [Completion(ANSWER_JSON)] * 2
        model = ChatOpenAI(model="scripted", model_kwargs={"response_format": {"type": "json_object"}})
        agent = create_agent(model, middleware=[HandoffMiddleware()])
        with pytest.raises(TypeError, match="to_text"):
            run_agent_sync(ticket.start(), agent)
        ticket.expect_reply(run_agent_sync(ticket.start(), agent, to_text=lambda answer: answer["reply"]), REPLY)

    def test_a_node_may_set_the_structured_response(self, invoke, ticket, openai_api):
        class State(MessagesState):
            structured_response: Answer

        openai_api.completions = [Completion(ANSWER_JSON)]
        model = ChatOpenAI(model="scripted").with_structured_output(Answer)
        graph = build_graph(lambda state: {"structured_response": model.invoke(state["messages"])}, state=State)
        ticket.expect_reply(invoke(graph, to_text=get_reply), REPLY)

    @OPENAI_MODES
    def test_truncated_json_gives_up(self, ticket, openai_api, mode):
        openai_api.completions = [Completion(ANSWER_JSON[:20], "length")]
        agent = build_agent(ChatOpenAI(model="scripted", **mode), response_format=ProviderStrategy(Answer))
        ticket.expect_give_up(run_agent_sync(ticket.start(), agent, to_text=get_reply), "reply")

    @STRATEGIES
    def test_truncated_output_that_parses_gives_up(self, invoke, ticket, strategy):
        model = create_model(build_answer(strategy, response_metadata={"stop_reason": "max_tokens"}))
        outcome = invoke(build_agent(model, response_format=strategy(Answer)), to_text=get_reply)
        ticket.expect_give_up(outcome, "max_tokens")

    def test_complete_output_that_violates_the_schema_raises(self, invoke, ticket):
        with pytest.raises(StructuredOutputValidationError):
            invoke(build_agent(create_model("{}"), response_format=ProviderStrategy(Answer)), to_text=get_reply)
        assert ticket.sent == []

    def test_a_fallback_output_from_middleware_gives_up(self, ticket):
        @wrap_model_call
        def return_fallback(request, handler):
            return ModelResponse([AIMessage(ANSWER_JSON)], structured_response=Answer(**ANSWER))

        agent = build_agent(create_model(), return_fallback, response_format=ProviderStrategy(Answer))
        ticket.expect_give_up(run_agent_sync(ticket.start(), agent, to_text=get_reply), NOT_FROM_MODEL)

    @STRATEGIES
    def test_an_earlier_turns_output_is_not_sent_again(self, invoke, ticket, strategy):
        model, limit = create_model(build_answer(strategy)), ModelCallLimitMiddleware(thread_limit=1)
        agent = build_agent(model, limit, response_format=strategy(Answer), checkpointer=InMemorySaver())
        assert [invoke(agent, to_text=get_reply, config=THREAD).kind for _ in range(2)] == ["replied", "gave_up"]
        ticket.expect_sent(REPLY, ticket.notice)


class TestCompleteReplies:
    @pytest.mark.parametrize("finish_reason", [None, "STOP", "COMPLETE", "eos_token", "stopstop"])
    def test_a_complete_finish_reason(self, invoke, ticket, finish_reason):
        model = create_model(AIMessage(REPLY, response_metadata={"finish_reason": finish_reason}))
        ticket.expect_reply(invoke(build_agent(model)), REPLY)

    @OPENAI_MODES
    def test_openai(self, invoke, ticket, openai_api, mode):
        openai_api.completions = [Completion(REPLY)]
        ticket.expect_reply(invoke(build_agent(ChatOpenAI(model="scripted", **mode))), REPLY)

    def test_anthropic(self, ticket, anthropic_api):
        anthropic_api.script = Script(REPLY)
        agent = build_agent(ChatAnthropic(model="scripted", max_tokens=100))
        ticket.expect_reply(run_agent_sync(ticket.start(), agent), REPLY)

    def test_text_that_happens_to_be_json(self, invoke, ticket):
        ticket.expect_reply(invoke(build_agent(create_model('{"theme": "dark"}'))), '{"theme": "dark"}')

    def test_a_fallback_models_reply(self, invoke, ticket):
        agent = build_agent(create_model(ConnectionError()), ModelFallbackMiddleware(create_model(REPLY)))
        ticket.expect_reply(invoke(agent), REPLY)

    def test_a_reply_that_pii_middleware_redacts(self, invoke, ticket):
        agent = build_agent(create_model(REPLY_WITH_EMAIL), PIIMiddleware("email", apply_to_output=True))
        ticket.expect_reply(invoke(agent), "Please write to [REDACTED_EMAIL] about the refund.")

    @pytest.mark.parametrize(
        ("original", "expected"),
        [("Call 555 123 4567", "Call XXX"), ("请拨打555 123 4567联系我们。", "请拨打XXX联系我们。")],
    )
    def test_a_redaction_in_a_new_message(self, ticket, original, expected):
        agent = build_agent(create_model(original), rewrite_reply(lambda text: re.sub(r"\d[\d ]+", "XXX", text)))
        ticket.expect_reply(run_agent_sync(ticket.start(), agent), expected)

    def test_a_short_reply_with_a_signature(self, invoke, ticket):
        @after_agent
        def append_signature(state, runtime):
            state["messages"][-1].content += "\nKind regards, the support team"

        agent = build_agent(create_model("Yes."), append_signature)
        ticket.expect_reply(invoke(agent), "Yes.\nKind regards, the support team")

    def test_a_node_that_streams_from_a_model(self, invoke, ticket):
        model = create_model(REPLY)
        graph = build_graph(
            lambda state: {"messages": [("ai", "".join(chunk.text for chunk in model.stream(state["messages"])))]}
        )
        ticket.expect_reply(invoke(graph), REPLY)

    def test_a_node_that_extracts_a_field(self, invoke, ticket):
        model = create_model(build_call("Answer", ANSWER)).with_structured_output(Answer)
        graph = build_graph(lambda state: {"messages": [AIMessage(model.invoke(state["messages"]).reply)]})
        ticket.expect_reply(invoke(graph), REPLY)

    def test_a_reply_that_a_later_model_call_approves(self, invoke, ticket):
        judge = create_model(AIMessage("safe", response_metadata={"finish_reason": "length"}))

        def judge_reply(state):
            assert judge.invoke(state["messages"]).text == "safe"

        ticket.expect_reply(invoke(build_graph(build_agent(create_model(REPLY)), judge_reply)), REPLY)

    def test_a_dataclass_state(self, invoke, ticket):
        @dataclass
        class State:
            messages: Annotated[list, add_messages]

        ticket.expect_reply(invoke(build_graph(build_agent(create_model(REPLY)), state=State)), REPLY)

    def test_each_turn_of_a_thread(self, invoke, ticket):
        agent = build_agent(create_model("Hello.", REPLY), checkpointer=InMemorySaver())
        assert [invoke(agent, config=THREAD).reply for _ in range(2)] == ticket.sent == ["Hello.", REPLY]


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("is_same_run", [True, False])
@pytest.mark.parametrize("finish_reason", ["stop", "length"])
def test_a_reply_that_was_written_before_a_pause(ticket, version, is_same_run, finish_reason):
    @after_agent
    def request_review(state, runtime):
        interrupt("Send it?")

    model = create_model(AIMessage(REPLY, response_metadata={"finish_reason": finish_reason}))
    run, agent = ticket.start(), build_agent(model, request_review, checkpointer=InMemorySaver())
    with pytest.raises(RunPausedError):
        run_agent_sync(run, agent, config=THREAD, version=version)
    run_agent_sync(run if is_same_run else ticket.start(), agent, Command(resume=True), config=THREAD, version=version)
    ticket.expect_sent(REPLY if finish_reason == "stop" else ticket.notice)
