//! Renders a note as plain text. Section contents are indented, so that a user's text cannot pass for a title.

use super::{Item, Note, OPEN_TICKET, join_nonempty};

impl Note {
    pub fn text(&self) -> String {
        let link = format!("{OPEN_TICKET}: {}", self.link);
        if self.sections.is_empty() {
            return format!("{} {link}\n", self.headline());
        }
        let mut out = format!("{}\n{}\n", self.heading, self.status_line);
        for section in &self.sections {
            out += &format!("\n{}\n", section.title);
            let (first, next) = if section.is_list { ("  - ", "\n    ") } else { ("  ", "\n  ") };
            for item in &section.items {
                let text = join_nonempty([Some(&item.labelled_text()), item.url.as_ref()], " ");
                out += &format!("{first}{}\n", text.replace('\n', next));
            }
        }
        format!("{out}\n{link}\n")
    }
}

impl Item {
    pub(super) fn labelled_text(&self) -> String {
        join_nonempty([self.label.map(|label| format!("{label}:")).as_ref(), Some(&self.text)], " ")
    }
}
