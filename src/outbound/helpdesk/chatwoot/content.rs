//! Escapes and unescapes a message's `content`. Chatwoot runs it as a Liquid template, and most channels then render it
//! as Markdown.

use std::iter;

use crate::domain::{
    helpdesk::plain_text,
    pattern::{Pattern, define_patterns},
};

define_patterns!(
    static URL: Pattern = Pattern::new(r#"(?u-i)https?://[^\s<>]*[^\s<>.,;:!?)\]'"*`]"#);

    /// The start of a line that opens a Markdown block, such as `#` or `1. `.
    static BLOCK: Pattern = Pattern::new(r"^(?:[#>+=|:-]|(?u:\d)+[.)](?: |$))");

    static ENTITY: Pattern = Pattern::new(r"^&#?[[:alnum:]]+;");

    /// A backslash escape, a hard line break, or a link in angle brackets.
    static ESCAPE: Pattern = Pattern::new(r"(?u-i)\\[[:punct:]\n]|  \n|<https?://[^\s<>]+>");

    static RENDERED: Pattern = Pattern::new(r"(?su-i)^<(?:p|ul|ol|h[1-6]|blockquote|pre)[ >].*>\s*$");
);

/// Whether a channel renders Markdown. Other channels, such as an API inbox, get the content as it is stored.
pub fn renders_markdown(channel: &str) -> bool {
    matches!(
        channel.trim_start_matches("Channel::"),
        "WebWidget"
            | "Email"
            | "Whatsapp"
            | "Telegram"
            | "FacebookPage"
            | "Instagram"
            | "Line"
            | "TwitterProfile"
            | "Sms"
            | "TwilioSms"
    )
}

/// Escapes `text` so that Liquid outputs it unchanged.
pub fn escape_liquid(text: &str) -> String {
    if !text.contains("{{") && !text.contains("{%") {
        return text.into();
    }
    // The whole text cannot go in one `raw` block. Chatwoot wraps each pair of backticks in its own `raw` block, which
    // would end the outer one early.
    let parts: Vec<_> = text.split('`').collect();
    let quoted = parts.iter().enumerate().map(|(index, part)| {
        let is_raw = index % 2 == 1 && index + 1 < parts.len();
        part.replace('{', if is_raw { "{% endraw %}{{ '{' }}{% raw %}" } else { "{{ '{' }}" })
    });
    quoted.collect::<Vec<_>>().join("`")
}

/// Escapes `text` so that Markdown displays it verbatim.
pub fn escape_markdown(text: &str) -> String {
    let (mut out, mut separator) = (String::with_capacity(text.len()), "");
    for line in text.lines().map(str::trim_end) {
        if !line.is_empty() {
            out += separator;
            write_markdown_line(line, &mut out);
            // Two trailing spaces make a hard line break. Without them, the email channel joins the lines.
            separator = "  \n";
        } else if !out.is_empty() {
            separator = "\n\n";
        }
    }
    out
}

fn write_markdown_line(line: &str, out: &mut String) {
    let (text, line_start) = (line.trim_start_matches([' ', '\t']), out.len());
    // An ordinary indent would be dropped, or start a code block.
    out.extend(iter::repeat_n('\u{a0}', line.len() - text.len()));
    let (mut done, mut word_end, mut last_markup_end) = (0, 0, 0);
    for url in URL.find_iter(text) {
        write_escaped(&text[done..url.start], out);
        done = url.end;
        // Many links can be in one word, so its end and its last markup are found once for all of them.
        if url.end > word_end {
            word_end = text[done..].find(' ').map_or(text.len(), |offset| done + offset);
            last_markup_end = find_markup(&text[done..word_end]).last().map_or(0, |offset| done + offset + 1);
        }
        // The chat widget would take a backslash for part of the link, so use `<url>` if escapes are in or next to it.
        let url = &text[url];
        if last_markup_end <= done && find_markup(url).next().is_none() {
            out.push_str(url);
        } else {
            out.extend(["<", url, ">"]);
        }
    }
    write_escaped(&text[done..], out);
    if let Some(marker) = BLOCK.find(&out[line_start..]) {
        out.insert(out[..line_start + marker.end].trim_end().len() - 1, '\\');
    }
}

/// The offset of each character in `text` that needs a backslash.
fn find_markup(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let is_alphanumeric = |index: usize| bytes.get(index).is_some_and(u8::is_ascii_alphanumeric);
    (0..bytes.len()).filter(move |&index| match bytes[index] {
        b'\\' | b'`' | b'*' | b'[' | b'~' | b'<' => true,
        // The underscores in a `snake_case` word are not markup.
        b'_' => index == 0 || !is_alphanumeric(index - 1) || !is_alphanumeric(index + 1),
        b'&' => ENTITY.is_match(&bytes[index..]),
        _ => false,
    })
}

fn write_escaped(text: &str, out: &mut String) {
    let mut copied_end = 0;
    for index in find_markup(text) {
        out.push_str(&text[copied_end..index]);
        out.push('\\');
        copied_end = index;
    }
    out.push_str(&text[copied_end..]);
}

/// Undoes the escapes that `escape_markdown` and Chatwoot's own editor add.
pub fn unescape_markdown(markdown: &str) -> String {
    let unescaped = ESCAPE.replace_all(markdown, |escape, output| match escape.strip_prefix('<') {
        Some(link) => output.push_str(&link[..link.len() - 1]),
        None => output.push_str(&escape[escape.len() - 1..]),
    });
    unescaped.into()
}

/// Converts a callback's content to plain text, or returns `None` if it is not HTML. Before about version 4.13,
/// Chatwoot sends HTML for the chat widget and for email.
pub fn from_html(content: &str) -> Option<String> {
    RENDERED.is_match(content).then(|| plain_text(&content.replace("<br />\n", "\n")))
}
