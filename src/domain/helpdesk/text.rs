//! Normalises text from a helpdesk, which adds its own markup and spacing.

use crate::domain::pattern::{Pattern, define_patterns};

define_patterns!(
    static TAG: Pattern = Pattern::new(r"</?[a-z][a-z0-9]*(?u:\s[^<>]*)?/?>");
    static LINE_BREAK: Pattern = Pattern::new(r"^(?:<br(?u:\s)*/?>|</(?:p|div|li|h[1-6])>)");
);

/// Converts a helpdesk's HTML to plain text, keeping the line breaks.
pub fn plain_text(html: &str) -> String {
    let text = TAG.replace_all(html, |tag, output| output.extend(LINE_BREAK.is_match(tag).then_some('\n')));
    html_escape::decode_html_entities(text.trim()).into()
}

pub type EchoHash = u32;

/// A hash that is equal for a text and its echo from a helpdesk. It covers only the lower-cased letters and digits, or
/// the whole text if there are none. These hashes are stored with tickets.
pub fn echo_hash(text: &str) -> EchoHash {
    let text = plain_text(text);
    let letters: String = text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    xxhash_rust::xxh3::xxh3_64(if letters.is_empty() { &text } else { &letters }.as_bytes()) as EchoHash
}
