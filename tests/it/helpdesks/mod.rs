//! The connectors, end to end against a simulator of each helpdesk.

pub mod chatwoot;
pub mod intercom;
mod property;
mod scenarios;
pub mod simulator;
pub mod zendesk;

use reqwest::Method;
use serde_json::{Value, json};
use simulator::{Act, Callback, Screen, Simulator};

use crate::support::{Answer, App, eventually, handoff, with};

/// The service with the desks `refunds` and `billing`, connected to a simulator.
struct Connected<S> {
    app: App,
    helpdesk: S,
    /// The connector's.
    path: String,
}

fn id(ticket: u64) -> String {
    format!("hd-{ticket}")
}

async fn unconnected<S: Simulator>() -> (App, S) {
    let app = crate::deliveries::app().await;
    app.admin.desk("billing", json!({})).await;
    (app, S::start().await)
}

impl<S: Simulator> Connected<S> {
    async fn start() -> Self {
        Self::start_with(json!({})).await
    }

    /// `changes` are JSON Pointers into the connector's settings.
    async fn start_with(changes: Value) -> Self {
        let (app, helpdesk) = unconnected::<S>().await;
        let saved = app.admin.post("/v1/connectors", with(helpdesk.settings(), changes)).await.expect(201);
        Self { app, helpdesk, path: format!("/v1/connectors/{}", saved["id"].as_str().unwrap()) }
    }

    async fn post(&self, Callback { headers, body }: Callback) -> Answer {
        let url = format!("{}{}/callback", self.app.admin.base, self.path);
        Answer::of(self.app.admin.http.request(Method::POST, url).headers(headers).body(body)).await
    }

    /// Waits until the connector has nothing left to write or to look at, and no reply is unsent.
    async fn caught_up(&self) {
        eventually("the connector catches up", async || {
            let health = self.app.admin.get(&self.path).await.expect(200)["health"].clone();
            let unsent = self.app.database.count("select count(*) from unsent_replies").await;
            (health["behind"] == 0 && health["retrying"] == 0 && unsent == 0).then_some(())
        })
        .await;
    }

    /// Posts every callback, until neither side has anything more to say.
    async fn settle(&self) {
        for _ in 0..10 {
            self.caught_up().await;
            let callbacks = self.helpdesk.take_callbacks();
            if callbacks.is_empty() {
                return;
            }
            for callback in callbacks {
                self.post(callback).await.expect(200);
            }
        }
        panic!("the two sides keep answering each other");
    }

    /// Both sides of a ticket, once they have settled.
    async fn both(&self, ticket: u64) -> (Value, Screen) {
        self.settle().await;
        (self.app.admin.ticket(&id(ticket)).await, self.helpdesk.screen(ticket))
    }

    async fn act(&self, ticket: u64, act: Act) -> (Value, Screen) {
        self.helpdesk.act(ticket, act);
        self.both(ticket).await
    }

    /// A new conversation that is with the agent.
    async fn opened(&self) -> u64 {
        let ticket = self.helpdesk.open("I want 740 back.");
        self.settle().await;
        ticket
    }

    /// A new conversation that is queued at `refunds`.
    async fn handed_off(&self) -> u64 {
        let ticket = self.opened().await;
        self.app.agent.hand_off("refunds", handoff(&id(ticket))).await.expect(201);
        self.settle().await;
        ticket
    }

    async fn failure(&self) -> Value {
        eventually("a delivery fails", async || self.app.admin.all("/v1/deliveries").await.pop()).await
    }
}
