//! Renders a note as CommonMark. The escaping also covers the usual extensions, and Chatwoot, which looks for templates
//! and mentions in the source before it parses the Markdown.

use super::{Note, OPEN_TICKET, join_nonempty, sanitise};

impl Note {
    pub fn markdown(&self) -> String {
        let link = format!("[{OPEN_TICKET}]({})", self.link);
        if self.sections.is_empty() {
            return format!("{} {link}\n", escape(&self.headline()));
        }
        let mut out = format!("## {}\n\n{}\n", escape(&self.heading), escape(&self.status_line));
        for section in &self.sections {
            out += &format!("\n### {}\n\n", section.title);
            let (first, line_break) = if section.is_list { ("- ", "  \n  ") } else { ("", "  \n") };
            for item in &section.items {
                let lines: Vec<_> = item.text.lines().map(escape).collect();
                let label = item.label.map(|label| format!("**{label}:**"));
                let url = item.url.as_ref().map(|url| format!("<{url}>"));
                out += &format!("{first}{}\n", join_nonempty([label, Some(lines.join(line_break)), url], " "));
            }
        }
        format!("{out}\n{link}\n")
    }
}

/// Escapes a character only where it could be markup, since people also read the source.
fn escape(line: &str) -> String {
    // An indent would start a code block.
    let line = line.trim();
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let mut out = String::with_capacity(line.len());
    for (before, c, rest) in sanitise::chars_with_context(line) {
        let after = rest.chars().next();
        let is_word = |side: Option<char>| side.is_some_and(|c| c.is_ascii_alphanumeric());
        let is_gap = |side: Option<char>| side.is_none_or(char::is_whitespace);
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '~' | '^' => true,
            '_' => !(is_word(before) && is_word(after)),
            '&' => rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#').starts_with(';'),
            '#' => is_gap(before) && !is_word(after),
            '-' | '+' => before.is_none() && !is_word(after),
            '>' | '=' | '|' => before.is_none(),
            // A leading colon could start a table's delimiter row, and `mention://` is Chatwoot's link that notifies a
            // user.
            ':' => before.is_none() || rest.starts_with("//") && out.ends_with("mention"),
            // `1.` or `1)` at the start of a line would begin a numbered list.
            '.' | ')' => before.is_some() && rest.len() + 1 == after_number && is_gap(after),
            _ => sanitise::opens_template(before, c),
        };
        match c {
            // Not every Markdown parser honours `\<`.
            '<' if after != Some(' ') => out.push_str("&lt;"),
            _ if is_markup => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
    out
}
