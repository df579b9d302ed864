//! Truncates a note to a helpdesk's or Slack's size limit. The essential sections share the byte budget, and the other
//! sections get what is left, in order.

use super::{Item, Note, Section, sections::ESSENTIAL_TITLES};

const ELLIPSIS: &str = "…";

impl Note {
    /// Renders the note with `write`, shortened to `max_bytes` if necessary. The heading, the titles of the essential
    /// sections and the link are always kept, even if they exceed the limit.
    pub fn fit(&self, max_bytes: usize, write: impl Fn(&Note) -> String) -> String {
        let whole = write(self);
        if whole.len() <= max_bytes {
            return whole;
        }
        // Only `write` knows how much markup and escapes add, so binary-search for the largest text budget that fits.
        let (mut fits, mut too_much) = (0, max_bytes);
        while too_much - fits > 1 {
            let budget = fits.midpoint(too_much);
            if write(&self.shortened(budget)).len() <= max_bytes { fits = budget } else { too_much = budget }
        }
        write(&self.shortened(fits))
    }

    fn shortened(&self, mut left: usize) -> Self {
        let mut budgets = vec![0; self.sections.len()];
        let (mut essential, others): (Vec<_>, Vec<_>) =
            self.sections.iter().enumerate().partition(|(_, section)| section.is_essential());
        // Smallest first, so that the unused part of a small section's share goes to the larger sections.
        essential.sort_by_key(|(_, section)| section.size());
        // An essential section gets an equal share of what is left. Any other section may take all of it.
        let sharers = (1..=essential.len()).rev().chain(std::iter::repeat(1));
        for ((index, section), sharers) in essential.into_iter().chain(others).zip(sharers) {
            budgets[index] = section.size().min(left / sharers);
            left -= budgets[index];
        }
        let kept = self.sections.iter().zip(budgets).filter(|(section, budget)| *budget > 0 || section.is_essential());
        let notice = Section::prose("Shortened", Some("This note was cut to fit. Open the ticket for the rest."));
        Self {
            heading: self.heading.clone(),
            status_line: self.status_line.clone(),
            sections: kept.map(|(section, budget)| section.truncated(budget)).chain([notice]).collect(),
            link: self.link.clone(),
        }
    }
}

impl Section {
    fn is_essential(&self) -> bool {
        ESSENTIAL_TITLES.contains(&self.title)
    }

    fn size(&self) -> usize {
        self.items.iter().map(Item::size).sum()
    }

    fn truncated(&self, mut budget: usize) -> Self {
        let mut items = Vec::new();
        for item in &self.items {
            if item.size() > budget {
                // Drop the URL instead of truncating it, because a partial URL would lead to the wrong page.
                let start = &item.text[..item.text.floor_char_boundary(budget)];
                items.push(Item { label: item.label, text: format!("{start}{ELLIPSIS}"), url: None });
                break;
            }
            budget -= item.size();
            items.push(item.clone());
        }
        Self { items, ..*self }
    }
}

impl Item {
    fn size(&self) -> usize {
        self.text.len() + self.url.as_ref().map_or(0, String::len)
    }
}
