//! Regular expressions whose cost per byte does not depend on the text, or on any earlier text.
//!
//! The `regex` crate abandons a lazy DFA whose cache keeps filling up, and the cache stays in that state, so one text
//! can move all later searches to an engine that is 100 times slower. It uses that engine for capture groups too. A
//! `Pattern` runs only on the lazy DFA and has no capture groups, and `size_check` proves that its complete DFA fits
//! the cache, which is therefore never cleared.

mod automaton;
#[cfg(test)]
mod size_check;

use std::{borrow::Cow, iter, ops::Range};

use regex_syntax::hir::Look;

use automaton::{Automaton, Search};

/// Defines statics that are compiled on first use, and a test that compiles them, which runs `size_check`.
macro_rules! define_patterns {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $value:expr;)*) => {
        $($(#[$attribute])* $visibility static $name: std::sync::LazyLock<$type> = std::sync::LazyLock::new(|| $value);)*

        #[test]
        fn patterns_fit_the_dfa_cache() {
            $(std::sync::LazyLock::force(&$name);)*
        }
    };
}
pub(crate) use define_patterns;

/// A case-insensitive ASCII pattern with leftmost-first matching. `(?-i:…)` and `(?u:…)` change those defaults. A DFA
/// cannot evaluate a Unicode word boundary, so one fails to compile.
pub struct Pattern(Strategy);

enum Strategy {
    /// A match starts where the search starts.
    Prefix(Automaton),
    /// A match ends where the text ends.
    Suffix(Automaton),
    Unanchored {
        forward: Automaton,
        reverse: Box<Automaton>,
    },
}

impl Pattern {
    /// Compiles `source`. If it starts with `^` or ends with `$`, a search reads only from that end of the text.
    pub fn new(source: &str) -> Self {
        let syntax = automaton::parse_source(source);
        if syntax.properties().look_set_prefix().contains(Look::Start) {
            return Self::new_anchored(source);
        }
        if syntax.properties().look_set_suffix().contains(Look::End) {
            return Self::new_reversed(source);
        }
        let [forward, reverse] = [Search::Unanchored, Search::Reverse].map(|search| Automaton::new(&[source], search));
        Self(Strategy::Unanchored { forward, reverse: Box::new(reverse) })
    }

    /// Compiles a pattern that ends with `$` and is read backwards, even if it starts with `^`.
    pub fn new_reversed(source: &str) -> Self {
        Self(Strategy::Suffix(Automaton::new(&[source], Search::Reverse)))
    }

    /// Compiles a pattern that matches only at the `start` given to `find_at`. Unlike `^` on a slice of the text, this
    /// lets `\b` see the previous byte.
    pub fn new_anchored(source: &str) -> Self {
        Self(Strategy::Prefix(Automaton::new(&[source], Search::Anchored)))
    }

    pub fn is_match(&self, text: impl AsRef<[u8]>) -> bool {
        let text = text.as_ref();
        let (Strategy::Prefix(automaton)
        | Strategy::Suffix(automaton)
        | Strategy::Unanchored { forward: automaton, .. }) = &self.0;
        automaton.search(text, 0..text.len(), true).is_some()
    }

    pub fn find(&self, text: impl AsRef<[u8]>) -> Option<Range<usize>> {
        self.find_at(text, 0)
    }

    /// The first match that starts at or after `start`.
    pub fn find_at(&self, text: impl AsRef<[u8]>, start: usize) -> Option<Range<usize>> {
        let text = text.as_ref();
        let search = |automaton: &Automaton, end: usize| automaton.search(text, start..end, false);
        match &self.0 {
            Strategy::Prefix(forward) => Some(start..search(forward, text.len())?),
            Strategy::Suffix(reverse) => Some(search(reverse, text.len())?..text.len()),
            Strategy::Unanchored { forward, reverse } => {
                let end = search(forward, text.len())?;
                Some(search(reverse, end)?..end)
            }
        }
    }

    /// The matches in `text`, which must not be empty strings. Each search reads on until no preferred alternative can
    /// match, so iteration is linear only if an alternative that fails cannot span many other matches.
    pub fn find_iter<'a>(&'a self, text: &'a (impl AsRef<[u8]> + ?Sized)) -> impl Iterator<Item = Range<usize>> + 'a {
        let text = text.as_ref();
        iter::successors(self.find(text), move |previous| {
            assert!(!previous.is_empty(), "find_iter needs a pattern that cannot match an empty string");
            self.find_at(text, previous.end)
        })
    }

    /// Replaces each match with what `write_replacement(matched, output)` appends to `output`.
    pub fn replace_all<'a>(&self, text: &'a str, mut write_replacement: impl FnMut(&str, &mut String)) -> Cow<'a, str> {
        let (mut output, mut copied_end) = (String::new(), 0);
        for found in self.find_iter(text) {
            output.push_str(&text[copied_end..found.start]);
            copied_end = found.end;
            write_replacement(&text[found], &mut output);
        }
        if copied_end == 0 { text.into() } else { (output + &text[copied_end..]).into() }
    }
}

/// Many patterns that are found in one scan of a text.
pub struct PatternSet {
    forward: Automaton,
    reverse: Vec<Automaton>,
}

impl PatternSet {
    pub fn new(sources: &[&str]) -> Self {
        let reverse = sources.iter().map(|source| Automaton::new(&[source], Search::Reverse)).collect();
        Self { forward: Automaton::new(sources, Search::Overlapping), reverse }
    }

    /// Calls `visit(pattern_index, start)` for each match in order of end offset, even if matches overlap. `visit`
    /// returns the offset at or after which the next match of that pattern must start.
    pub fn visit_matches(&self, text: &str, mut visit: impl FnMut(usize, usize) -> usize) {
        let ends = self.forward.find_match_ends(text.as_bytes());
        let mut resume_offsets = vec![0; if ends.is_empty() { 0 } else { self.reverse.len() }];
        for (index, end) in ends {
            if resume_offsets[index] < end
                && let Some(start) = self.reverse[index].search(text.as_bytes(), resume_offsets[index]..end, false)
            {
                resume_offsets[index] = visit(index, start);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    const SOURCES: &[&str] = &[r"\bab+|b a", r"^a+|^b ", r"\ba[ b]*$", r"(?m)^a|b$", r"(?u:é)a?", r"a.*?b"];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..<_>::default() })]

        #[test]
        fn matches_equal_those_of_the_regex_crate(source in select(SOURCES), text in "[abABéÉ \n]{0,12}") {
            let regex = regex::bytes::RegexBuilder::new(source).unicode(false).case_insensitive(true).build().unwrap();
            let expected: Vec<_> = regex.find_iter(text.as_bytes()).map(|found| found.range()).collect();
            let pattern = Pattern::new(source);
            prop_assert_eq!(pattern.is_match(&text), !expected.is_empty());
            prop_assert_eq!(pattern.find_iter(&text).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn an_anchored_pattern_sees_the_previous_byte() {
        let pattern = Pattern::new_anchored(r"\bab");
        assert_eq!([0, 1, 3, 4].map(|start| pattern.find_at("cab ab", start)), [None, None, None, Some(4..6)]);
    }

    #[test]
    fn a_set_reports_overlapping_matches() {
        let set = PatternSet::new(&["pin(?: code)?", r"\bcode"]);
        let mut matches = Vec::new();
        set.visit_matches("a PIN code, pin", |index, start| {
            matches.push((index, start));
            start + 1
        });
        assert_eq!(matches, [(0, 2), (1, 6), (0, 12)]);
    }
}
