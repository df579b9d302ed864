//! Sanitises users' text and URLs before any renderer sees them.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

/// An invisible character. It breaks up a sequence that has no escape and that a receiver would act on, such as `{{`.
pub const WORD_JOINER: char = '\u{2060}';

/// Normalises line breaks to `\n`, removes bidirectional overrides, and replaces control characters other than tabs.
pub fn lines(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    let shown = text.chars().filter_map(|c| match c {
        '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => Some('\n'),
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => None,
        _ if c.is_control() && c != '\t' => Some(char::REPLACEMENT_CHARACTER),
        _ => Some(c),
    });
    shown.collect::<String>().trim().into()
}

pub fn line(text: &str) -> String {
    lines(text).replace('\n', " ")
}

/// Encodes whatever could end a link early, or start a template or a mention inside it.
pub fn url(url: &str) -> String {
    const DELIMITERS: &AsciiSet = &CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'<')
        .add(b'>')
        .add(b'`')
        .add(b'|')
        .add(b'\\')
        .add(b'{')
        .add(b'}')
        .add(b'(')
        .add(b')');
    utf8_percent_encode(url, DELIMITERS).to_string()
}

/// Helpdesks run notes as Liquid templates, in which `{{` and `{%` open a tag.
pub fn opens_template(before: Option<char>, c: char) -> bool {
    before == Some('{') && matches!(c, '{' | '%')
}

/// Each character, with the one before it and the text after it.
pub fn chars_with_context(text: &str) -> impl Iterator<Item = (Option<char>, char, &str)> {
    text.char_indices().map(|(at, c)| (text[..at].chars().next_back(), c, &text[at + c.len_utf8()..]))
}
