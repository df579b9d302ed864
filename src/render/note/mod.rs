//! The note that a person reads when a ticket reaches them. A ticket or an event becomes a [`Note`], which fixes the
//! wording and the order. The text, Markdown, HTML and Slack renderers add markup, and treat every `String` in the note
//! as untrusted.

mod event;
mod fit;
mod html;
mod markdown;
pub mod sanitise;
mod sections;
mod slack;
#[cfg(test)]
mod tests;
mod text;
mod ticket;

use std::fmt::Display;

use chrono::TimeZone;

const OPEN_TICKET: &str = "Open the ticket";

#[derive(Clone, Debug)]
pub struct Note {
    /// One line, with the ticket's id.
    heading: String,
    /// One line: who has the ticket, and by when.
    status_line: String,
    /// A note with no sections is rendered as one line, its headline.
    sections: Vec<Section>,
    /// The URL of the ticket's page.
    link: String,
}

#[derive(Clone, Debug)]
struct Section {
    title: &'static str,
    is_list: bool,
    items: Vec<Item>,
}

#[derive(Clone, Debug, Default)]
struct Item {
    label: Option<&'static str>,
    /// Sanitised text, whose only control characters are `\n` and `\t`.
    text: String,
    url: Option<String>,
}

impl Note {
    fn new(heading: &str, status_line: &[String], mut sections: Vec<Section>, link: &str) -> Self {
        sections.retain(|section| !section.items.is_empty());
        Self {
            heading: sanitise::line(heading),
            status_line: sanitise::line(&status_line.join(" ")),
            sections,
            link: sanitise::url(link),
        }
    }

    fn headline(&self) -> String {
        format!("{}. {}", self.heading, self.status_line).trim_end().into()
    }
}

impl Section {
    fn list(title: &'static str, items: impl IntoIterator<Item = Item>) -> Self {
        let items = items.into_iter().filter(|item| !item.text.is_empty() || item.url.is_some());
        Self { title, is_list: true, items: items.collect() }
    }

    fn prose(title: &'static str, text: Option<impl AsRef<str>>) -> Self {
        Self { is_list: false, ..Self::list(title, text.map(Item::new)) }
    }
}

impl Item {
    fn new(text: impl AsRef<str>) -> Self {
        Self { text: sanitise::lines(text.as_ref()), ..Self::default() }
    }

    fn labelled(label: &'static str, text: impl AsRef<str>) -> Self {
        Self { label: Some(label), ..Self::new(text) }
    }

    fn linked(self, url: Option<&str>) -> Self {
        Self { url: url.map(sanitise::url), ..self }
    }
}

/// Joins the parts, skipping those that are `None` or empty.
fn join_nonempty<T: AsRef<str>>(parts: impl IntoIterator<Item = Option<T>>, separator: &str) -> String {
    let parts: Vec<T> = parts.into_iter().flatten().collect();
    let parts: Vec<&str> = parts.iter().map(AsRef::as_ref).filter(|part| !part.is_empty()).collect();
    parts.join(separator)
}

fn format_time<Zone: TimeZone<Offset: Display>>(at: chrono::DateTime<Zone>) -> String {
    at.format("%Y-%m-%d %H:%M %Z").to_string()
}

fn owner(desk: Option<&str>, assignee: Option<&str>) -> Option<String> {
    (desk.is_some() || assignee.is_some()).then(|| format!("Owner: {}.", join_nonempty([assignee, desk], " at ")))
}
