//! Agents and people who work on the same few tickets at once, and retry as the docs tell them to.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;

use crate::{
    conversation::vague,
    support::{Client, handoff, with},
};

/// Only a frozen replica, or a fault in handoffd, takes this long.
const TIMEOUT: Duration = Duration::from_secs(8);
const LIVE_TICKETS: u64 = 24;
const OPERATIONS_PER_TICKET: u64 = 25;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Handoff,
    AgentReply,
    Gate,
    Claim,
    Note,
    Resolve,
    HandBack,
    Inbound,
    /// An agent's reply that handoffd delivers.
    Relayed,
    /// A handoff whose packet is refused, which arms a rescue.
    BadHandoff,
    /// A person's resolve, on the version that they last saw.
    CheckedResolve,
}

/// An operation and its final answer.
#[derive(Debug)]
pub struct Operation {
    /// Unique, and written into the text of those kinds that have any.
    pub number: u64,
    pub kind: Kind,
    pub ticket: u64,
    /// When its last try was sent.
    pub sent: Instant,
    pub answered: Instant,
    /// The version that any caller had last seen when it began.
    pub seen: u64,
    pub was_retried: bool,
    pub status: u16,
    pub human_took_over: Option<bool>,
    pub agent_may_write: bool,
    pub epoch: u64,
    pub version: Option<u64>,
}

/// A try that was not answered with success or a refusal.
#[derive(Debug)]
pub struct Miss {
    pub replica: usize,
    pub sent: Instant,
    pub took: Duration,
    pub status: Option<u16>,
}

pub struct Callers {
    pub agents: [Client; 2],
    pub people: [Client; 2],
    /// Each operation holds it for reading, so that a fault can make the callers wait.
    pub turn: Arc<RwLock<()>>,
    pub next: AtomicU64,
    /// By replica.
    pub succeeded: [AtomicU64; 2],
    pub misses: Mutex<Vec<Miss>>,
    pub versions: Mutex<HashMap<u64, u64>>,
}

impl Callers {
    pub async fn work(self: Arc<Self>, seed: u64, stop: CancellationToken) -> Vec<Operation> {
        use Kind::*;
        let (mut random, mut done) = (StdRng::seed_from_u64(seed), Vec::new());
        while !stop.is_cancelled() {
            let _turn = self.turn.read().await;
            let number = self.next.fetch_add(1, Ordering::Relaxed);
            let kinds = [
                Handoff,
                Handoff,
                AgentReply,
                AgentReply,
                AgentReply,
                Gate,
                Gate,
                Gate,
                Claim,
                Note,
                Resolve,
                HandBack,
                HandBack,
                Inbound,
                BadHandoff,
                CheckedResolve,
                Relayed,
                Relayed,
            ];
            let kind = kinds[random.random_range(..kinds.len())];
            let ticket = number / OPERATIONS_PER_TICKET + random.random_range(..LIVE_TICKETS);
            done.push(self.perform(number, kind, ticket, &mut random).await);
        }
        done
    }

    async fn perform(&self, number: u64, kind: Kind, ticket: u64, random: &mut StdRng) -> Operation {
        let (mark, under) = (format!("Step #{number}#"), |rest| format!("/v1/tickets/T-{ticket}/{rest}"));
        let seen = self.versions.lock().unwrap().get(&ticket).copied().unwrap_or_default();
        let (callers, path, body) = match kind {
            Kind::Handoff => {
                let body =
                    with(handoff(&format!("T-{ticket}")), json!({"/packet/next_action": format!("Refund it. {mark}")}));
                (&self.agents, "/v1/desks/urgent/handoffs".into(), body)
            }
            Kind::AgentReply => (&self.agents, under("messages"), json!({"kind": "reply", "body": mark})),
            Kind::BadHandoff => (&self.agents, "/v1/desks/urgent/handoffs".into(), vague(&format!("T-{ticket}"))),
            Kind::Inbound => (&self.agents, under("inbound"), json!({"body": mark})),
            Kind::CheckedResolve => (&self.people, under("resolve"), json!({"summary": mark, "version": seen})),
            Kind::Relayed => (&self.agents, under("messages"), json!({"kind": "reply", "body": mark, "send": true})),
            Kind::Gate => (&self.agents, under("gate"), Value::Null),
            Kind::Claim => (&self.people, under("claim"), json!({"assignee": format!("shift-{}", number % 3)})),
            Kind::Note => (&self.people, under("messages"), json!({"kind": "note", "body": mark})),
            Kind::Resolve => (&self.people, under("resolve"), json!({})),
            Kind::HandBack => (&self.people, under("hand-back"), json!({"note": mark})),
        };
        for tries in 0..1_000 {
            let (replica, hangs_up) = (random.random_range(..2_usize), random.random_ratio(1, 100));
            let request = match kind {
                Kind::Gate => callers[replica].request(Method::GET, &path),
                _ => callers[replica].request(Method::POST, &path).header("idempotency-key", number).json(&body),
            };
            let timeout = if hangs_up { Duration::from_micros(random.random_range(..4_000_u64)) } else { TIMEOUT };
            let sent = Instant::now();
            let exchange = async {
                let response = request.timeout(timeout).send().await.ok()?;
                Some((response.status().as_u16(), response.json::<Value>().await.ok()?))
            };
            match exchange.await {
                Some((status, answer)) if status < 500 => {
                    self.succeeded[replica].fetch_add(u64::from(status == 201), Ordering::Relaxed);
                    self.versions.lock().unwrap().extend(answer["version"].as_u64().map(|version| (ticket, version)));
                    return Operation {
                        number,
                        kind,
                        ticket,
                        sent,
                        answered: Instant::now(),
                        seen,
                        was_retried: tries > 0,
                        status,
                        human_took_over: answer["human_took_over"].as_bool(),
                        agent_may_write: answer["agent_may_write"] == true,
                        epoch: answer["epoch"].as_u64().unwrap_or_default(),
                        version: answer["version"].as_u64(),
                    };
                }
                None if hangs_up => {}
                missed => {
                    let miss = Miss { replica, sent, took: sent.elapsed(), status: missed.map(|(status, _)| status) };
                    self.misses.lock().unwrap().push(miss);
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
        panic!("operation {number} was never answered");
    }
}
