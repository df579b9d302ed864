//! Renders a note as an HTML fragment, using only the few tags that helpdesks allow in a note.

use maud::{Html, html};

use super::{Item, Note, OPEN_TICKET, sanitise};

impl Note {
    pub fn html(&self) -> String {
        let link = html! { a href=(self.link) { (OPEN_TICKET) } };
        let fragment = html! {
            @if self.sections.is_empty() {
                p { (text(&self.headline())) " " (link) }
            } @else {
                h2 { (text(&self.heading)) }
                p { (text(&self.status_line)) }
                @for section in &self.sections {
                    p { b { (section.title) } }
                    @if section.is_list {
                        ul { @for each in &section.items { li { (item(each)) } } }
                    } @else {
                        @for each in &section.items { p { (item(each)) } }
                    }
                }
                p { (link) }
            }
        };
        fragment.into_string()
    }
}

fn item(item: &Item) -> Html {
    html! {
        @if let Some(label) = item.label { b { (label) ":" } " " }
        (text(&item.text))
        @if let Some(url) = &item.url {
            @if !item.text.is_empty() { " " }
            a href=(url) { (url) }
        }
    }
}

fn text(text: &str) -> Html {
    let mut escaped = String::with_capacity(text.len());
    for (before, c, _) in sanitise::chars_with_context(text) {
        // Break up a template tag. An HTML entity is not enough, because a sanitiser may decode it before templates
        // run.
        escaped.extend(sanitise::opens_template(before, c).then_some(sanitise::WORD_JOINER));
        escaped.push(c);
    }
    html! { @for (index, line) in escaped.lines().enumerate() { @if index > 0 { br; } (line) } }
}
