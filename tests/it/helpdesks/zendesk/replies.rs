use chrono::TimeDelta;

use super::{
    Connected,
    simulator::{
        account::{BOT, CUSTOMER, STAFF, Trap},
        reply,
    },
};
use crate::{
    helpdesks::simulator::{Queue, Simulator},
    support::eventually,
};

#[tokio::test]
async fn the_customer_reads_a_reply_as_it_was_written() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    let text = "Type {{ticket.requester.email}} or {{{x}}}, {% if a %} &#123;&#123;b}}.\n\n  <b>1 & 2</b>  *now*";
    it.relay(ticket, text).await;
    let (_, there) = it.both(ticket).await;
    assert_eq!((there.bot_replies, there.queue), (vec![text.into()], Queue::Bot));
    assert_eq!(it.helpdesk.account().ticket(ticket).comments().last().unwrap()["author_id"], BOT);
}

#[tokio::test]
async fn an_earlier_try_is_known_by_its_id_even_if_its_text_was_redacted() {
    let it = Connected::start().await;
    let ticket = it.opened().await;
    it.helpdesk.account().traps.push_back(Trap::LostAnswer);
    it.helpdesk.account().redacts = Some("INV-441");
    it.relay(ticket, "I have refunded INV-441.").await;
    eventually("the first try", async || (it.helpdesk.writes() > 0).then_some(())).await;
    it.app.advance(TimeDelta::minutes(1));
    assert_eq!(it.both(ticket).await.1.bot_replies, ["I have refunded ▇▇▇."]);
    assert_eq!(it.events_of_type(ticket, "message.sent").await, 1);
}

#[tokio::test]
async fn a_change_between_the_read_and_the_reply_withdraws_it_only_if_it_is_a_takeover() {
    let it = Connected::start().await;
    for (actor, replies, outcome) in [(STAFF[0], 0, "message.withdrawn"), (CUSTOMER, 1, "message.sent")] {
        let ticket = it.opened().await;
        it.helpdesk.account().traps.push_back(Trap::Overtaken(actor, reply("Just a moment.")));
        it.relay(ticket, "Your refund is on its way.").await;
        assert_eq!(it.both(ticket).await.1.bot_replies.len(), replies, "{outcome}");
        assert_eq!(it.events_of_type(ticket, outcome).await, 1, "{outcome}");
    }
}

#[tokio::test]
async fn a_reply_fails_untried_in_messaging_on_a_closed_ticket_or_if_it_would_be_cut() {
    let it = Connected::start().await;
    let (chat, closed, open) = (it.helpdesk.open_chat(), it.opened().await, it.opened().await);
    it.helpdesk.account().ticket(closed).status = "closed".into();
    for (ticket, text) in [(chat, "Hello".into()), (closed, "Hello".into()), (open, "&".repeat(14_000))] {
        it.relay(ticket, &text).await;
        it.settle().await;
        assert_eq!(it.events_of_type(ticket, "message.failed").await, 1, "{ticket}");
    }
    assert_eq!(it.helpdesk.writes(), 0);
}
