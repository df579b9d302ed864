//! What the shared tests need of a simulated helpdesk. Each keeps state and follows its maker's rules.

use reqwest::header::HeaderMap;
use serde_json::Value;

pub const CALLBACK_SECRET: &str = "a-callback-secret-for-the-tests";
/// The teams that `settings` maps to the desks `refunds` and `billing`.
pub const TEAMS: [&str; 2] = ["3", "4"];
/// The names of the two people on the staff.
pub const PEOPLE: [&str; 2] = ["Early Shift", "Late Shift"];

/// Something done in the helpdesk and not through handoffd. A number is an index into `PEOPLE`.
/// What the helpdesk would refuse in the ticket's state is skipped.
#[derive(Clone, Debug)]
pub enum Act {
    CustomerWrites(String),
    PersonReplies(usize, String),
    PersonNotes(usize, String),
    /// With the agent's own credentials.
    AgentReplies(String),
    AgentNotes(String),
    Assign(usize),
    Unassign,
    /// A person puts it where the bot works.
    GiveToBot,
    Snooze(usize),
    Resolve(usize),
    Reopen(usize),
}

/// A signed callback that the helpdesk has yet to post.
#[derive(Clone)]
pub struct Callback {
    pub headers: HeaderMap,
    pub body: String,
}

/// A ticket as the helpdesk's own screens would show it.
#[derive(Clone, Debug, PartialEq)]
pub struct Screen {
    /// Where it shows, by the maker's rules.
    pub queue: Queue,
    /// The name of the person that it is assigned to.
    pub person: Option<String>,
    pub team: Option<String>,
    /// The private notes of the connector's user, without markup.
    pub notes: Vec<String>,
    /// Each public reply by anyone but the customer and `PEOPLE`, as the customer reads it.
    pub bot_replies: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Queue {
    Bot,
    People,
    Snoozed,
    Resolved,
}

pub trait Simulator: Sized {
    async fn start() -> Self;

    /// The body of `POST /v1/connectors`, with the prefix `hd-`, `TEAMS`, `CALLBACK_SECRET`, the agent's user in
    /// `agent_user_ids`, and `reply_as`.
    fn settings(&self) -> Value;

    /// A customer begins a conversation with this message, which goes to the bot. Returns its number.
    fn open(&self, text: &str) -> u64;

    fn act(&self, ticket: u64, act: Act);

    /// The callbacks since the last call, in order. Changes through the API cause them too.
    fn take_callbacks(&self) -> Vec<Callback>;

    fn screen(&self, ticket: u64) -> Screen;

    /// Whether a ticket that is given to a team is at once assigned to the first of `PEOPLE`. Off at the start.
    fn set_auto_assign(&self, is_on: bool);

    /// The next public reply through the API is stored, but its answer is lost.
    fn lose_next_answer(&self);

    /// While it is down, every request is answered with 503.
    fn set_down(&self, is_down: bool);

    /// How many requests through the API have changed a ticket or tried to.
    fn writes(&self) -> usize;
}
