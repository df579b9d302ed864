import pytest

from handoffd import Handoffd, HandoffdError, UnavailableError
from stand_ins import BAD, GOOD


def test_a_lost_answer_repeats_nothing_and_loses_nothing(ticket):
    ticket.relay.lose_next_answer()
    run = ticket.start()
    ticket.relay.lose_next_answer()
    assert run.finish().kind == "gave_up"
    assert len(ticket.relay.posts) == 4
    assert len(ticket.events("customer.wrote")) == len(ticket.events("handoff.created")) == 1
    assert ticket.sent == [ticket.notice]


def test_a_repeated_message_keeps_its_replys_id(ticket):
    for message_id, text in [("é", "Hello."), ("é", "Hi."), ("next", "Hello.")]:
        ticket.start(message_id=message_id).finish(text)
    assert ticket.ids[0] == ticket.ids[1] != ticket.ids[2]


def test_a_repeated_message_is_relayed_once(ticket):
    ticket.add_route()
    kinds = [ticket.start(message_id="m-1").finish(text).kind for text in ("Hello.", "Hello.", "Hi.")]
    assert (kinds, ticket.replies()) == (["replied", "replied", "silent"], ["Hello."])


def test_the_model_cannot_choose_the_runs_fields(ticket):
    run = ticket.start(customer="c-1", thread_url="https://mail.example/1")
    chosen = {"ticket_id": "T-other", "epoch": 7, "customer": "c-2", "context": {"threadUrl": "https://other.example"}}
    run.transfer("transfer_to_support", GOOD | chosen)
    stored = ticket.read()
    assert (stored["customer"], stored["context"]["thread_url"]) == ("c-1", "https://mail.example/1")


def test_a_run_that_outlives_a_hand_back_is_silent(ticket):
    run = ticket.start()
    ticket.do("claim")
    ticket.do("hand-back", note="Refund approved.")
    assert (run.finish("Hello.").kind, ticket.sent) == ("silent", [])


@pytest.mark.parametrize(("tool", "arguments"), [("transfer_to_billing", BAD), ("transfer_to_nowhere", '{"packet')])
def test_a_give_up_needs_a_human_desk(ticket, tool, arguments):
    run = ticket.start()
    assert "code" in run.transfer(tool, arguments)
    assert run.finish().desk == "support"


@pytest.mark.parametrize("desk", ["vip_care", "eu_tax-team"])
def test_a_give_up_finds_a_desk_with_an_underscore(ticket, admin, desk):
    admin.put(
        f"/v1/desks/{desk}", json={"description": "Special cases.", "customer_notice": ticket.notice}
    ).raise_for_status()
    run = ticket.start()
    run.transfer(f"transfer_to_{desk.replace('-', '_')}", BAD)
    assert run.finish().desk == desk


def test_a_reply_that_is_too_long_gives_up(ticket):
    assert ticket.start().finish("word " * 14_000).kind == "gave_up"


def test_no_reply_route(ticket, caplog):
    with pytest.raises(HandoffdError, match="no way to send"):
        Handoffd().start(ticket.id, "Hello.").finish("Hi.")
    assert Handoffd().start(ticket.id, "Hello?").finish().unsent_notice == ticket.notice
    assert "no reply route" in caplog.text


def test_an_overloaded_server(ticket):
    ticket.relay.overload()
    with pytest.raises(UnavailableError, match="Overloaded"):
        ticket.start()


def test_a_key_that_the_lock_does_not_bind_is_refused(ticket, admin):
    with pytest.raises(HandoffdError, match="agent role"):
        Handoffd(key=admin.headers["Authorization"].split()[1]).start(ticket.id, "Hello.")
