//! Desks as tools for a model, in the shape that each model API takes.

mod schema;

use std::sync::LazyLock;

pub use schema::{Strictness, arguments_of};
use serde_json::{Value, json};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::domain::{
    desk::{Desk, DeskKind},
    ids::{Digest, digest},
    packet::HandoffRequest,
};

/// Fields that the agent's runtime supplies. Tool schemas omit them, because a model could only guess their values.
pub const RUNTIME_FIELDS: [&str; 6] = ["ticket_id", "opened_at", "epoch", "consent", "customer", "send"];

#[derive(Clone, Copy, Debug, Default, IntoStaticStr, VariantArray, ToSchema)]
#[strum(serialize_all = "kebab-case")]
#[schema(rename_all = "kebab-case")]
pub enum Dialect {
    /// The Responses API.
    #[default]
    Openai,
    OpenaiChat,
    Anthropic,
    /// Bare function declarations.
    Gemini,
}

pub fn transfer_tool(desk: &Desk, dialect: Dialect) -> Value {
    let (name, description) = (desk.id.tool_name(), transfer_description(desk));
    let (strict, plain) = (transfer_arguments(Strictness::Strict), transfer_arguments(Strictness::Plain));
    match dialect {
        Dialect::Openai => {
            json!({"type": "function", "name": name, "description": description, "strict": true, "parameters": strict})
        }
        Dialect::OpenaiChat => {
            json!({"type": "function", "function": {"name": name, "description": description, "strict": true, "parameters": strict}})
        }
        Dialect::Anthropic => json!({"name": name, "description": description, "input_schema": plain}),
        Dialect::Gemini => json!({"name": name, "description": description, "parameters": plain}),
    }
}

pub fn transfer_arguments(strictness: Strictness) -> &'static Value {
    fn derive(strictness: Strictness) -> Value {
        // `finish_line` is always required, because the model cannot know whether the ticket already has one.
        arguments_of::<HandoffRequest>(strictness, &RUNTIME_FIELDS, &["finish_line"])
    }
    static STRICT: LazyLock<Value> = LazyLock::new(|| derive(Strictness::Strict));
    static PLAIN: LazyLock<Value> = LazyLock::new(|| derive(Strictness::Plain));
    match strictness {
        Strictness::Strict => &STRICT,
        Strictness::Plain => &PLAIN,
    }
}

/// A digest of handoffd's version and the tool schema. It changes when an upgrade could give the same desks different
/// tools.
pub fn schemas_digest() -> Digest {
    static DIGEST: LazyLock<Digest> =
        LazyLock::new(|| digest(&(env!("CARGO_PKG_VERSION"), transfer_arguments(Strictness::Strict))));
    *DIGEST
}

pub fn transfer_description(desk: &Desk) -> String {
    let receiver = match desk.kind {
        DeskKind::Human => "a person",
        DeskKind::Agent => "another agent",
    };
    let mut lines = vec![desk.description.trim().to_owned()];
    if !desk.conditions.is_empty() {
        let conditions: Vec<_> = desk.conditions.iter().map(|text| text.trim().trim_end_matches('.')).collect();
        lines.push(format!("Use when: {}.", conditions.join("; ")));
    }
    if !desk.required_evidence.is_empty() {
        lines.push(format!(
            "Evidence must include these kinds, with id or missing: {}.",
            desk.required_evidence.join(", ")
        ));
    }
    if desk.needs_consent {
        lines.push("The customer must have agreed to it.".into());
    }
    lines.push(format!("Hands the ticket to {receiver} and ends your work on it. Not for mere doubt. If refused, fix what the error names."));
    lines.join("\n")
}
