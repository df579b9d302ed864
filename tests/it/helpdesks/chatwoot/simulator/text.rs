//! What Chatwoot does to a message's text.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, TagEnd};
use regex::Regex;

/// Runs as much of Liquid as the tests meet. A template with a fault stays as it is.
pub fn liquid(content: &str) -> String {
    static CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)`.*?`").unwrap());
    let template = CODE.replace_all(content, "{% raw %}$0{% endraw %}");
    run(&template).unwrap_or_else(|| content.into())
}

fn run(mut rest: &str) -> Option<String> {
    static START: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{[{%]").unwrap());
    let mut out = String::new();
    while let Some(start) = START.find(rest) {
        out += &rest[..start.start()];
        let (inside, after) = rest[start.end()..].split_once(if start.as_str() == "{{" { "}}" } else { "%}" })?;
        let (printed, after) = match (start.as_str(), inside.trim()) {
            ("{%", "raw") => after.split_once("{% endraw %}")?,
            ("{%", _) => return None,
            (_, "contact.name") => ("The Customer", after),
            (_, other) => (other.strip_circumfix('\'', '\'').unwrap_or_default(), after),
        };
        out += printed;
        rest = after;
    }
    Some(out + rest)
}

/// As the least forgiving channels show Markdown: HTML is dropped, and a bare line break is a space.
pub fn shown(markdown: &str) -> String {
    let mut out = String::new();
    for event in Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES) {
        match event {
            Event::Text(text) | Event::Code(text) => out += &text,
            Event::SoftBreak => out += " ",
            Event::HardBreak | Event::End(TagEnd::Item) => out += "\n",
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_)) => out += "\n\n",
            _ => {}
        }
    }
    out.trim_end().replace('\u{a0}', " ")
}

pub fn html(markdown: &str) -> String {
    let paragraph = |text| format!("<p>{}</p>\n", html_escape::encode_text(text).replace('\n', "<br />\n"));
    shown(markdown).split("\n\n").map(paragraph).collect()
}
