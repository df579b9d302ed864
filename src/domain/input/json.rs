//! Parses a request body as JSON, with error messages that tell the sender how to fix it.

use std::borrow::Cow;

use serde_json::Value;

use super::excerpt;
use crate::domain::{
    pattern::{Pattern, define_patterns},
    problem::{Code, Problem},
};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

const ESCAPING: &str = r#"If text was pasted into a JSON template, escape it: inside a string a line break is \n, a quote is \" and a backslash is \\. A JSON encoder, such as JSON.stringify or json.dumps, does that for you."#;

define_patterns!(
    /// A surrogate pair or a lone surrogate. Escaped backslashes are matched too, so that `\\ud83d` is not one.
    static SURROGATE_ESCAPE: Pattern = {
        let (unit, hex) = (r"\\(?-i:u)d", "[0-9a-f]{2}");
        Pattern::new(&format!(r"(?:\\\\)+|{unit}[89ab]{hex}{unit}[c-f]{hex}|{unit}[89a-f]{hex}"))
    };
);

/// Decodes the body as UTF-8, or as the encoding that its byte-order mark names. The mark is removed.
fn text_of(body: &[u8]) -> Result<Cow<'_, str>, Problem> {
    if body.starts_with(GZIP_MAGIC) {
        return Err(compressed("gzip"));
    }
    let (text, encoding, broken) = encoding_rs::UTF_8.decode(body);
    if broken {
        let at = text.find('\u{fffd}').unwrap_or_default();
        let detail = format!("The body is not valid {} at byte {at}. Send it as UTF-8.", encoding.name());
        return Err(Problem::new(Code::MalformedJson, detail));
    }
    Ok(text)
}

/// Applies the same repairs as `decode` but returns text, for a library that parses the JSON itself.
pub fn normalize(body: &[u8]) -> Option<String> {
    Some(replace_lone_surrogates(&text_of(body).ok()?).into_owned())
}

/// Parses a request body. An empty body is read as `{}`.
pub fn decode(body: &[u8]) -> Result<Value, Problem> {
    let text = text_of(body)?;
    if text.trim().is_empty() {
        return Ok(Value::Object(Default::default()));
    }
    parse(&text).map_err(|error| {
        // Quote the text at the error, because serde's "expected value" does not say whether it met a code fence or
        // NaN.
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let near = excerpt(&line[line.floor_char_boundary(error.column().saturating_sub(1))..]);
        let advice = if is_unescaped_text(&error, line) { ESCAPING } else { "Fix that and send it again." };
        Problem::new(Code::MalformedJson, format!("The body is not JSON: {error}, near {near:?}. {advice}"))
    })
}

pub fn compressed(coding: &str) -> Problem {
    let detail =
        format!("The body is compressed ({}). Send it uncompressed, with no Content-Encoding.", excerpt(coding));
    Problem::new(Code::MalformedJson, detail)
}

/// Whether the error looks like an unescaped quote, backslash or line break in a string.
/// serde_json tells its syntax errors apart only by their messages.
fn is_unescaped_text(error: &serde_json::Error, line: &str) -> bool {
    let message = error.to_string();
    let (before, rest) = line.split_at(line.floor_char_boundary(error.column().saturating_sub(1)));
    // Whitespace and then another quote means a missing comma between two strings, not an unescaped quote.
    let follows_quote = before.ends_with('"') || (before.trim_end().ends_with('"') && !rest.starts_with('"'));
    message.starts_with("control character")
        || message.starts_with("invalid escape")
        || (message.starts_with("expected `,`") && follows_quote)
}

pub(super) fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&replace_lone_surrogates(text)))
}

/// Replaces each unpaired surrogate escape, such as `\ud83d` from a truncated emoji, with `\u0000`. A Rust string
/// cannot hold the surrogate, and NUL is already handled: repaired in prose, and refused in an id.
fn replace_lone_surrogates(json: &str) -> Cow<'_, str> {
    SURROGATE_ESCAPE.replace_all(json, |escape, output| {
        let is_lone_surrogate = escape.len() == r"\ud83d".len() && escape.starts_with(r"\u");
        output.push_str(if is_lone_surrogate { r"\u0000" } else { escape });
    })
}
