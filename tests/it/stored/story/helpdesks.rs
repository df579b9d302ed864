//! A connector of each kind, and their conversations in every state.

use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Method, RequestBuilder};
use serde_json::json;

use crate::{
    helpdesks::{
        chatwoot::Chatwoot,
        intercom::Intercom,
        simulator::{Act, Act::*, CALLBACK_SECRET, Callback, Simulator},
        zendesk::{BOT, STAFF, Zendesk},
    },
    support::{Answer, App, Client, eventually, handoff, with},
};

/// Intercom tells of a bot's reply on `ic-7000`. Its time lies ahead, so it counts as written when it arrives.
pub fn bot_reply_callback(admin: &Client, connector_id: &str, part_id: &str) -> RequestBuilder {
    let author = json!({"type": "bot", "id": "900", "from_ai_agent": true});
    let part = json!({
        "id": part_id, "part_type": "comment", "body": "Refunded!", "author": author, "created_at": 5_000_000_000_u64
    });
    let item = json!({"id": "7000", "conversation_parts": {"conversation_parts": [part]}});
    let body = json!({"topic": "conversation.operator.replied", "data": {"item": item}}).to_string();
    let mac = Hmac::<sha1::Sha1>::new_from_slice(CALLBACK_SECRET.as_bytes()).unwrap().chain_update(&body);
    let signature = format!("sha1={}", hex::encode(mac.finalize().into_bytes()));
    let request = admin.request(Method::POST, &format!("/v1/connectors/{connector_id}/callback"));
    request.header("x-hub-signature", signature).body(body)
}

struct Connector<'a, S> {
    app: &'a App,
    helpdesk: S,
    prefix: &'static str,
    id: String,
}

impl<'a, S: Simulator> Connector<'a, S> {
    async fn start(app: &'a App, prefix: &'static str) -> Self {
        let helpdesk = S::start().await;
        let settings = with(helpdesk.settings(), json!({"/prefix": prefix}));
        let saved = app.admin.post("/v1/connectors", settings).await.expect(201);
        Self { app, helpdesk, prefix, id: saved["id"].as_str().unwrap().into() }
    }

    fn path(&self) -> String {
        format!("/v1/connectors/{}", self.id)
    }

    fn ticket_id(&self, number: u64) -> String {
        format!("{}{number}", self.prefix)
    }

    /// Returns whether there were any.
    async fn post_callbacks(&self) -> bool {
        let callbacks = self.helpdesk.take_callbacks();
        for Callback { headers, body } in callbacks.iter().cloned() {
            let request = self.app.admin.request(Method::POST, &format!("{}/callback", self.path()));
            Answer::of(request.headers(headers).body(body)).await.expect(200);
        }
        !callbacks.is_empty()
    }

    async fn settle(&self) {
        eventually("both sides have said everything", async || {
            let health = self.app.admin.get(&self.path()).await.expect(200)["health"].take();
            (health["behind"] == 0 && !self.post_callbacks().await).then_some(())
        })
        .await;
    }

    /// A new conversation that the agent has answered.
    async fn answered(&self) -> u64 {
        let number = self.helpdesk.open("I want 740 back.");
        self.settle().await;
        self.app.agent.reply(&self.ticket_id(number), "One moment.").await.expect(201);
        self.settle().await;
        number
    }

    async fn handed_off_then(&self, acts: &[Act]) -> u64 {
        let number = self.helpdesk.open("I want 740 back.");
        self.settle().await;
        self.app.agent.hand_off("refunds", handoff(&self.ticket_id(number))).await.expect(201);
        self.settle().await;
        for act in acts {
            self.helpdesk.act(number, act.clone());
            self.settle().await;
        }
        number
    }

    async fn hand_back(&self, number: u64) {
        self.app.helpdesk.act(&self.ticket_id(number), "hand-back", json!({"note": "Carry on."})).await.expect(200);
        self.settle().await;
    }
}

/// Returns the id of the Intercom connector, whose helpdesk is down from then on.
pub(super) async fn conversations(app: &App) -> String {
    let deleted = Connector::<Chatwoot>::start(app, "old-").await;
    app.admin.delete(&deleted.path()).await.expect(204);

    let chatwoot = Connector::<Chatwoot>::start(app, "cw-").await;
    let change = json!({"desks": {"refunds": "3"}});
    Answer::of(app.admin.request(Method::PATCH, &chatwoot.path()).json(&change)).await.expect(200);
    chatwoot.hand_back(chatwoot.handed_off_then(&[]).await).await;

    let zendesk = Connector::<Zendesk>::start(app, "zd-").await;
    let (merged, closed) = (zendesk.handed_off_then(&[]).await, zendesk.answered().await);
    zendesk.helpdesk.merge(merged, closed, STAFF[0], false);
    zendesk.settle().await;
    zendesk.helpdesk.update(closed, STAFF[0], json!({"status": "closed"}));
    zendesk.settle().await;
    // If the bot cannot be assigned, a solved ticket keeps its assignee, and the hand-back waits for a reopening.
    let solved = zendesk.handed_off_then(&[Assign(0), Resolve(0)]).await;
    zendesk.helpdesk.account().user(BOT).is_light = true;
    zendesk.hand_back(solved).await;

    let intercom = Connector::<Intercom>::start(app, "ic-").await;
    intercom.handed_off_then(&[Assign(0), GiveToBot, Snooze(0)]).await;
    intercom.hand_back(intercom.handed_off_then(&[]).await).await;
    let number = intercom.handed_off_then(&[Assign(1)]).await;
    intercom.helpdesk.set_down(true);
    intercom.helpdesk.act(number, PersonNotes(1, "!handback Say that it is done.".into()));
    intercom.post_callbacks().await;
    intercom.id
}

pub(super) async fn during_outage(app: &App, intercom: &str) {
    app.agent.hand_off("refunds", handoff("ic-7000")).await.expect(201);
    Answer::of(bot_reply_callback(&app.admin, intercom, "1")).await.expect(200);
}
