//! Masks secrets in prose. `shapes` finds credentials by their format, `labelled` finds them by a label such as
//! "password", and `numbers` finds card and US social security numbers. `spoken` finds those numbers and codes in call
//! transcripts, where digits are words or have hesitations between them.

mod labelled;
mod labels;
mod numbers;
mod shapes;
mod spoken;
#[cfg(test)]
mod tests;

use super::pattern::{Pattern, define_patterns};

const MASK: &str = "[masked]";

/// Masking one secret can make an adjacent one recognisable, so masking repeats. The limit keeps the time linear.
const MAX_PASSES: usize = 8;

define_patterns!(
    static PLACEHOLDER: Pattern = Pattern::new(
        r"^(?:\[(?:masked|redacted|filtered|hidden)|\$\{|\{\{|<[a-z _-]+>?$|(?-i:\$[A-Z_]+$)|(?:[x*.]|•|…)*$)",
    );
);

/// The text with its secrets masked, or `None` if it has none. Masking the result again changes nothing.
pub fn mask(text: &str) -> Option<String> {
    let stages = [mask_credentials, numbers::mask, spoken::mask];
    let (mut masked, mut unchanged_count) = (None, 0);
    for stage in stages.iter().cycle().take(MAX_PASSES * stages.len()) {
        match stage(masked.as_deref().unwrap_or(text)) {
            Some(changed) => (masked, unchanged_count) = (Some(changed), 0),
            None if unchanged_count + 1 == stages.len() => break,
            None => unchanged_count += 1,
        }
    }
    masked
}

fn mask_credentials(text: &str) -> Option<String> {
    let mut secrets = shapes::find(text);
    secrets.extend(labelled::find(text));
    secrets.retain(|secret| text.get(secret.clone()).is_some_and(|value| !is_hidden(value)));
    secrets.sort_by_key(|secret| secret.start);
    let (mut masked, mut at) = (String::new(), 0);
    for secret in &secrets {
        if secret.start >= at {
            masked.extend([&text[at..secret.start], MASK]);
        }
        at = at.max(secret.end);
    }
    (!secrets.is_empty()).then(|| masked + &text[at..])
}

/// Whether the value is already masked (`[redacted]`, `****`) or is a variable (`${DB_PASSWORD}`, `<your key>`).
fn is_hidden(value: &str) -> bool {
    PLACEHOLDER.is_match(value)
}

/// The first 200 characters of a text, masked. Masking comes first, because a truncated secret might not be recognised.
pub fn quote(text: &str) -> String {
    mask(text).as_deref().unwrap_or(text).chars().take(200).map(|c| if c == '\0' { '\u{fffd}' } else { c }).collect()
}
