import pytest
from anthropic import Anthropic, AsyncAnthropic

import anthropic_agent
from behaviours import Behaviours, play_readme
from handoffd.anthropic import run_agent, run_agent_sync
from stand_ins import ANSWER_JSON, PARTIAL_REPLY, REPLY, Answer, Call, Script

OWN = {"model": "scripted", "tools": [anthropic_agent.LOOK_UP], "call_tool": lambda *_: "Order 9f3c has shipped."}
STRUCTURED = OWN | {"output_config": {"format": {"type": "json_schema", "schema": Answer.model_json_schema()}}}


class TestAnthropic(Behaviours):
    @pytest.fixture
    def adapter(self, anthropic_api):
        def arguments(script, is_async):
            anthropic_api.script = script
            return [AsyncAnthropic() if is_async else Anthropic()], OWN | {"max_tokens": 100}

        return run_agent, run_agent_sync, arguments


def test_a_turn_that_was_cut_off_is_not_sent(ticket, anthropic_api):
    anthropic_api.script, anthropic_api.stop_reason = Script("Your refund is"), "max_tokens"
    assert run_agent_sync(ticket.start(), Anthropic(), max_tokens=3, **OWN).kind == "gave_up"


@pytest.mark.parametrize("stop_reason", ["refusal", "model_context_window_exceeded", "schema_enforcement_failed"])
def test_a_give_up_names_the_stop_reason(ticket, anthropic_api, stop_reason):
    anthropic_api.script, anthropic_api.stop_reason = Script(PARTIAL_REPLY), stop_reason
    ticket.expect_give_up(run_agent_sync(ticket.start(), Anthropic(), max_tokens=100, **OWN), stop_reason)


def test_to_text_selects_the_reply(ticket, anthropic_api):
    anthropic_api.script = Script(ANSWER_JSON)
    outcome = run_agent_sync(
        ticket.start(), Anthropic(), max_tokens=100, to_text=lambda answer: answer["reply"], **STRUCTURED
    )
    ticket.expect_reply(outcome, REPLY)


def test_structured_output_that_is_not_json_gives_up(ticket, anthropic_api):
    anthropic_api.script = Script(ANSWER_JSON[:20])
    outcome = run_agent_sync(ticket.start(), Anthropic(), max_tokens=100, to_text=str, **STRUCTURED)
    ticket.expect_give_up(outcome, "not valid JSON")


def test_a_missing_to_text_raises_before_the_model_call(ticket, anthropic_api):
    anthropic_api.script = Script(ANSWER_JSON)
    with pytest.raises(TypeError, match="to_text"):
        run_agent_sync(ticket.start(), Anthropic(), max_tokens=100, **STRUCTURED)
    assert anthropic_api.requests == ticket.sent == []


def test_the_readme(ticket, anthropic_api):
    def existing(script):
        anthropic_api.script = script
        return OWN | {"claude": Anthropic()}

    play_readme("clients/python/README.md", "anthropic", ticket, existing)


def test_the_recipe(ticket, anthropic_api, capsys):
    anthropic_api.script = Script(Call())
    anthropic_agent.answer("scripted", ticket.id, "Refund my order.")
    assert ticket.notice in capsys.readouterr().out
