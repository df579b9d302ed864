//! Renders a note as a Slack message. `mrkdwn` has no escape for `*`, `_` or a backtick, so users' text goes in
//! `plain_text` objects, and `mrkdwn` holds only titles and links. Sizes are measured in bytes after escaping, which is
//! never less than the characters that Slack counts.

use serde_json::{Value, json};

use super::{Note, OPEN_TICKET, Section, join_nonempty, sanitise};

const MAX_HEADER: usize = 150;
const MAX_SECTION: usize = 3_000;
const MAX_HEADLINE: usize = 700;
const MAX_BLOCKS: usize = 50;
/// The limit for the whole JSON message. Slack documents none, but has refused messages of 11,341 characters.
const MAX_MESSAGE: usize = 11_000;
const TRUNCATION_NOTICE: &str = "… (cut; open the ticket for the rest)";

impl Note {
    pub fn slack(&self) -> Value {
        serde_json::from_str(&self.fit(MAX_MESSAGE, |note| note.slack_message().to_string())).expect("just written")
    }

    fn slack_message(&self) -> Value {
        let headline = self.headline();
        let mut blocks = Vec::new();
        if self.sections.is_empty() {
            blocks.push(plain_block("section", escape_and_truncate(&headline, MAX_SECTION)));
        } else {
            blocks.push(plain_block("header", escape_and_truncate(&self.heading, MAX_HEADER)));
            if !self.status_line.is_empty() {
                blocks.push(plain_block("section", escape_and_truncate(&self.status_line, MAX_HEADLINE)));
            }
        }
        for section in &self.sections {
            let (text, links) = (escape_and_truncate(&section_text(section), MAX_SECTION), links(section, MAX_SECTION));
            blocks.push(mrkdwn_block(format!("*{}*", section.title)));
            blocks.extend((!text.is_empty()).then(|| plain_block("section", text)));
            blocks.extend((!links.is_empty()).then(|| mrkdwn_block(links)));
        }
        blocks.truncate(MAX_BLOCKS - 1);
        blocks.push(ticket_link(&self.link));
        json!({"text": escape_and_truncate(&without_mentions(&headline), MAX_HEADLINE), "mrkdwn": false, "blocks": blocks})
    }
}

fn section_text(section: &Section) -> String {
    let (bullet, line_break) = if section.is_list { ("• ", "\n    ") } else { ("", "\n") };
    let items = section.items.iter().filter(|item| !item.text.is_empty());
    join_nonempty(items.map(|item| Some(format!("{bullet}{}", item.labelled_text().replace('\n', line_break)))), "\n")
}

/// The section's links, one a line. A link that does not fit is dropped, because a partial URL would lead to the wrong
/// page.
fn links(section: &Section, max_bytes: usize) -> String {
    let mut lines = String::new();
    let mut is_cut = false;
    for item in &section.items {
        let Some(url) = &item.url else { continue };
        let label = item.label.map_or_default(|label| format!("{label}: "));
        let line = format!("{label}<{}>\n", escape(url));
        if lines.len() + line.len() + TRUNCATION_NOTICE.len() <= max_bytes {
            lines += &line;
        } else {
            is_cut = true;
        }
    }
    if is_cut { lines + TRUNCATION_NOTICE } else { lines.trim_end().into() }
}

fn ticket_link(url: &str) -> Value {
    let link = format!("<{}|{OPEN_TICKET}>", escape(url));
    if link.len() <= MAX_SECTION {
        return mrkdwn_block(link);
    }
    // A very long ticket id, once percent-encoded, exceeds a section's limit, so use a rich text block instead.
    let link = json!({"type": "link", "url": url, "text": OPEN_TICKET});
    json!({"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [link]}]})
}

fn plain_block(kind: &str, text: String) -> Value {
    json!({"type": kind, "text": {"type": "plain_text", "text": text, "emoji": false}})
}

fn mrkdwn_block(text: String) -> Value {
    json!({"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": true}})
}

/// Breaks up mentions such as `@channel`. The message's top-level `text` has no `verbatim` flag to disable them.
fn without_mentions(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for (before, c, _) in sanitise::chars_with_context(text) {
        out.push(c);
        out.extend((c == '@' && !before.is_some_and(char::is_alphanumeric)).then_some(sanitise::WORD_JOINER));
    }
    out
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Escapes `text` and truncates it to `max_bytes`, without splitting a character or an entity.
fn escape_and_truncate(text: &str, max_bytes: usize) -> String {
    let text = escape(text);
    if text.len() <= max_bytes {
        return text;
    }
    let kept = &text[..text.floor_char_boundary(max_bytes - TRUNCATION_NOTICE.len())];
    let open_entity = kept.rfind('&').filter(|&at| !kept[at..].contains(';'));
    format!("{}{TRUNCATION_NOTICE}", &kept[..open_entity.unwrap_or(kept.len())])
}
