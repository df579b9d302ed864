use chrono::TimeDelta;
use serde_json::json;

use super::{
    Run,
    simulator::{BOT, OWN_USER, Sender, Trouble},
};
use crate::{
    helpdesks::{
        id,
        simulator::{Act, Queue, Simulator},
    },
    support::{eventually, handoff},
};

impl Run {
    async fn relay(&self, ticket: u64, body: &str) {
        let reply = json!({"kind": "reply", "body": body, "send": true});
        self.app.agent.act(&id(ticket), "messages", reply).await.expect(201);
    }
}

#[tokio::test]
async fn the_customer_reads_what_was_written_with_or_without_markdown() {
    let texts = [
        "Hello {{contact.name}}, {{{x}}} {% raw %}y{% endraw %}",
        "`{{contact.name}}` and `{% endraw %}{{contact.name}}` and {`a` and one ` {{contact.name}}",
        "Ask [@Early](mention://user/7/Early) about <b>this</b> &amp; 5 < 6.\n<div>\nNext line",
        "# 1\n- a\n+ b\n> c\n7. d\n7) e\n===\n\n    indented\n---\na | b\n:-- | --",
        r"2 * 3 * 4, **b**, _c_, snake_case, ~~d~~, C:\dir\*.txt, ![e](f)",
        "Reset at https://shop.example/r?t=-_a_b_-&u=*x*&copy;=1, or https://shop.example/a_b. **https://shop.example/c**",
    ];
    for channel in ["Channel::WebWidget", "Channel::Api"] {
        let run = Run::start().await;
        run.helpdesk.account().channel = channel;
        let ticket = run.opened().await;
        for text in texts {
            run.relay(ticket, text).await;
        }
        let (here, there) = run.both(ticket).await;
        assert_eq!(there.bot_replies, texts, "{channel}");
        assert_eq!((&here["status"], there.queue), (&json!("with_agent"), Queue::Bot));
        assert_eq!(run.count(ticket, "message.recorded").await, texts.len(), "an echo is not recorded again");
    }
}

#[tokio::test]
async fn reply_as_is_an_agent_bot_or_the_tokens_own_user_and_ordinary_text_is_stored_as_it_is() {
    let text = "It's paid: 7.40 (order_9f3c) & on its way - see https://shop.example/o?a_b=1&c=2.";
    for (reply_as, sender) in [(BOT, Sender::AgentBot(BOT)), (OWN_USER, Sender::User(OWN_USER))] {
        let run = Run::start_with(json!({"/reply_as": reply_as.to_string()})).await;
        let ticket = run.opened().await;
        run.relay(ticket, text).await;
        assert_eq!(run.status(ticket).await, "with_agent");
        let sent = run.helpdesk.account().conversation(ticket).messages.pop().unwrap();
        assert_eq!((sent.sender, sent.content.as_str()), (sender, text));
    }
}

#[tokio::test]
async fn a_422_to_a_reply_is_retried() {
    let run = Run::start().await;
    let ticket = run.opened().await;
    run.helpdesk.account().troubles.insert("messages", Trouble::Status(422));
    run.relay(ticket, "It is on its way.").await;
    eventually("the reply is sent", async || {
        run.app.advance(TimeDelta::seconds(1));
        (run.count(ticket, "message.sent").await == 1).then_some(())
    })
    .await;
    assert_eq!(run.both(ticket).await.1.bot_replies, ["It is on its way."]);
}

#[tokio::test]
async fn a_reply_fails_once_the_channels_window_has_closed() {
    let run = Run::start().await;
    let ticket = run.opened().await;
    run.helpdesk.account().conversation(ticket).can_reply = false;
    run.relay(ticket, "It is on its way.").await;
    assert!(run.both(ticket).await.1.bot_replies.is_empty());
    assert_eq!(run.count(ticket, "message.failed").await, 1);
}

#[tokio::test]
async fn a_successful_request_does_not_end_the_pause_after_a_429() {
    let run = Run::start().await;
    let (limited, other) = (run.opened().await, run.opened().await);
    run.helpdesk.account().troubles.insert("assignments", Trouble::RateLimit { seconds: 600 });
    run.app.agent.hand_off("refunds", handoff(&id(limited))).await.expect(201);
    run.failure().await;
    run.relay(other, "Hello.").await;
    let is_sent = async || run.count(other, "message.sent").await == 1;
    eventually("the reply is sent during the pause", async || is_sent().await.then_some(())).await;

    run.helpdesk.act(other, Act::Assign(0));
    let read_count = run.helpdesk.account().reads;
    for callback in run.helpdesk.take_callbacks() {
        run.post(callback).await.expect(200);
    }
    assert_eq!(run.helpdesk.account().reads, read_count);
    run.app.admin.post(&format!("{}/resend", run.path), json!({})).await.expect(200);
    run.app.admin.ticket_once(&id(other), "/status", "claimed").await;
}
